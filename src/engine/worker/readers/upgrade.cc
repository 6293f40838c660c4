#include "engine/worker/readers/upgrade.h"

#include "base/format.h"
#include "base/text.h"
#include "engine/worker/readers/rewrite.h"

namespace penstock::engine {
namespace {

// A macro that exists once every view has been upgraded.
constexpr std::string_view kUpgradeMarkerMacro = "penstock_views_upgraded()";

// Excludes the views of relations: DuckDB's reader is exact for files that Penstock wrote.
constexpr const char* kListViews = R"(
    SELECT schema_name, view_name, comment, 'CREATE OR REPLACE' || sql[length('CREATE '):]
    FROM system.main.duckdb_views()
    WHERE NOT internal AND NOT starts_with(coalesce(comment, ''), 'Penstock relation')
      AND regexp_matches(sql, 'read_parquet|parquet_scan|[.]"?read_(csv|json|ndjson)', 'i'))";

Result<> UpgradeView(duckdb_connection connection, const std::vector<std::string>& view) {
  std::string script = TRY(RewriteForReaders(view[3], *ReaderContext::GetCurrent()));
  if (!view[2].empty()) {
    script += Format("; COMMENT ON VIEW {}.{} IS {}", QuoteByDoubling(view[0], '"'),
                     QuoteByDoubling(view[1], '"'), QuoteByDoubling(view[2], '\''));
  }
  return duck::Execute(connection, script);
}

}  // namespace

Result<> UpgradeStoredViews(duckdb_connection connection) {
  if (duck::Prepare(connection, Format("SELECT {}", kUpgradeMarkerMacro))) return {};
  bool is_complete = true;
  for (const auto& view : TRY(duck::QueryStrings(connection, kListViews))) {
    is_complete &= UpgradeView(connection, view).has_value();
  }
  if (!is_complete) return {};
  return duck::Execute(connection, Format("CREATE MACRO {} AS true", kUpgradeMarkerMacro));
}

}  // namespace penstock::engine
