#include "engine/worker/parquet_scan/deferral.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock::engine {
namespace {

// Adds to `names` the lowercase columns that the Parquet scans in the plan `node` project. Returns
// false if the optimizer replaced a subtree with an empty result, which retains its column types.
bool CollectScannedNames(const Json& node, std::set<std::string>& names) {
  if (GetString(node, "name") == "EMPTY_RESULT") return false;
  const Json& details = GetMember(node, "extra_info");
  if (GetString(details, "Function") == "READ_PARQUET") {
    // A single name is not in an array, and iterates as one element.
    for (const Json& name : GetMember(details, "Projections")) {
      if (name.is_string()) names.insert(ToLower(name.get<std::string>()));
    }
  }
  return std::ranges::all_of(node.is_array() ? node : GetMember(node, "children"),
                             [&](const Json& child) { return CollectScannedNames(child, names); });
}

// DuckDB prints a struct's field after a dot, and splits a name at each line break.
bool IsScanned(const std::string& column_name, const std::set<std::string>& scanned_names) {
  const std::string prefix = column_name + ".";
  const auto next = scanned_names.lower_bound(prefix);
  return scanned_names.contains(column_name) || column_name.contains('\n') ||
         (next != scanned_names.end() && next->starts_with(prefix));
}

}  // namespace

bool CanDeferColumns(const Statement& statement) {
  for (size_t i = 0; i < statement.size(); ++i) {
    const bool is_describe = statement.HasToken(i, {"desc"}) &&
                             (i == statement.start_index() || statement.HasToken(i - 1, {"("}));
    if (is_describe ||
        statement.HasToken(i, {"describe", "show", "prepare", "typeof", "pg_typeof"}))
      return false;
  }
  const bool creates_table = statement.effect().kind == "table";
  return statement.IsQuery() || creates_table ||
         statement.HasToken(statement.command_index(), {"copy"});
}

bool RequireUsedColumns(const Statement& statement, duckdb_connection connection,
                        ScanContext& context) {
  const auto rows = duck::QueryStrings(
      connection, Format("EXPLAIN (FORMAT json) {}",
                         statement.GetTextRange(statement.start_index(), statement.size())));
  // `ParseJson` is not used, because a plan can exceed its nesting limit.
  const Json plan =
      rows && !rows->empty() ? Json::parse(rows->back().back(), nullptr, false) : Json();
  std::set<std::string> scanned_names;
  if (!plan.is_array() || !CollectScannedNames(plan, scanned_names)) {
    context.allows_deferral = false;
    return true;
  }
  bool uses_deferred_column = false;
  for (const std::string& name : context.deferred_columns) {
    if (!IsScanned(name, scanned_names)) continue;
    context.used_columns.insert(name);
    uses_deferred_column = true;
  }
  return uses_deferred_column;
}

}  // namespace penstock::engine
