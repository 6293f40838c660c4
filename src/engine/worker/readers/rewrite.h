#pragma once

#include <string>
#include <string_view>

#include "engine/worker/readers/reader_context.h"

// Rewrites SQL so that it calls the engine's readers instead of DuckDB's.
namespace penstock::engine {

// Returns SQL that defines macros with the names of DuckDB's readers. DuckDB rewrites FROM 'x.csv'
// as a function call by name, and a macro takes precedence over the built-in function.
std::string BuildReaderMacroSql(bool is_temporary);

// The name of the SQL function that calls `RewriteForReaders`.
inline constexpr const char* kRewriteFunction = "penstock_rewrite";

// Redirects the reader calls in `statement`, whose parameters are already substituted, to the
// engine's readers. Lineage is traced from the text before this rewrite.
Result<std::string> RewriteForReaders(std::string_view statement, ReaderContext& reader_context);

}  // namespace penstock::engine
