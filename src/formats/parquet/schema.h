#pragma once

#include <string>
#include <vector>

#include "duckdb_adapter/database.h"
#include "formats/parquet/footer.h"

namespace penstock::parquet_files {

// A column or a nested field of one file, as DuckDB's reader presents it.
struct SchemaField {
  std::string name;       // Empty for a list's element, and for a map's key and value.
  TypeId type_id;         // kNull for Parquet's null type.
  std::string type_name;  // DuckDB's name for the type. Empty for a list, a map and a struct.
  Leaf leaf;              // Set only if `children` is empty.
  std::vector<SchemaField> children;
};

// The top-level columns.
using Schema = std::vector<SchemaField>;

// Returns whether DuckDB's reader may return a wrong value for `field` or a nested field.
bool MayBeMisread(const SchemaField& field);

// Pairs the result columns of `select_all`, a query of every column of one file, with the leaves of
// that file's `footer`. Errors name the file as `path`.
Result<Schema> BuildSchema(duckdb_prepared_statement select_all, const Footer& footer,
                           std::string_view path);

}  // namespace penstock::parquet_files
