#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace penstock::engine {

// The effect of one statement on a table, a view or a macro.
struct Effect {
  // "create", "change" or "drop"; "begin", "commit" or "rollback", with no name; or empty.
  std::string action;
  std::string kind;  // "table", "view" or "macro"
  std::string name;  // For a table or a view, the result of `BuildQualifiedName`.
  bool is_temporary = false;
};

// Returns the catalog name of a table or a view: "orders" in the default schema, which holds the
// relations, and "staging.orders" in another schema or database. Empty `qualifiers` are omitted.
std::string BuildQualifiedName(const std::vector<std::string>& qualifiers, const std::string& name);

// The names that one statement reads and writes. The broker resolves them against the catalog.
struct Trace {
  std::vector<std::string> tables;  // Tables and views.
  std::vector<std::string> calls;   // Functions, any of which may be a macro.
  std::vector<std::string> files;   // Paths or patterns, as written.
  std::vector<std::string> gaps;    // See `Lineage::gaps`.
  Effect effect;

  static Trace FromJson(const Json& document);
  Json ToJson() const;
};

}  // namespace penstock::engine
