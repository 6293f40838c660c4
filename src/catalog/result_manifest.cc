#include "catalog/result_manifest.h"

#include "base/context.h"
#include "base/format.h"
#include "base/text.h"

// The statements are built from the tables' columns, so a new column needs no change here.
namespace penstock {
namespace {

// A longer query text or argument list is omitted, because manifests count against no quota.
constexpr size_t kMaxInputLength = 64 << 10;

// Returns the `json_object` key and value that represent the current row of `table`.
Result<std::string> BuildRowExpression(Catalog& catalog, std::string_view table) {
  std::vector<std::string> members;
  for (const std::string& column : TRY(catalog.QueryAll("SELECT name FROM pragma_table_info(?)",
                                                        {table}, ReadFirstColumnText))) {
    std::string value = Format("{}.{}", table, QuoteByDoubling(column, '"'));
    if (column == "text" || column == "arguments") {
      value = Format("iif(length({0}) > {1}, '', {0})", value, kMaxInputLength);
    }
    members.push_back(Format("'{}', {}", column, value));
  }
  return Format("'{}', json_object({})", table, JoinStrings(members, ", "));
}

Result<std::string> BuildExportStatement(Catalog& catalog) {
  const std::string run = TRY(BuildRowExpression(catalog, "runs"));
  const std::string relation = TRY(BuildRowExpression(catalog, "relations"));
  return Format(
      "SELECT json_object({}, {}) FROM relations JOIN runs ON runs.id = relations.run_id "
      "WHERE relations.run_id = ?",
      run, relation);
}

// Leaves an existing row unchanged. A column that `manifest` lacks gets its default value.
Result<> ImportRow(Catalog& catalog, std::string_view manifest, std::string_view table) {
  std::vector<std::string> columns;
  std::vector<std::string> values;
  for (const std::string& column :
       TRY(catalog.QueryAll("SELECT name FROM pragma_table_info(?1) "
                            "WHERE name IN (SELECT key FROM json_each(?2, '$.' || ?1))",
                            {table, manifest}, ReadFirstColumnText))) {
    columns.push_back(QuoteByDoubling(column, '"'));
    values.push_back(Format("?1 ->> '$.{}.{}'", table, column));
  }
  return catalog.Execute(Format("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT DO NOTHING", table,
                                JoinStrings(columns, ", "), JoinStrings(values, ", ")),
                         {manifest});
}

}  // namespace

Result<std::string> ExportResultManifest(Catalog& catalog, std::string_view run_id) {
  // The schema does not change while the broker runs.
  static const Result<std::string> kStatement = BuildExportStatement(catalog);
  if (!kStatement) return kStatement;
  const auto manifest = TRY(catalog.QueryOne(*kStatement, {run_id}, ReadFirstColumnText));
  if (!manifest)
    return MakeError(code::kNotFound,
                     Format("Run {} is not the current run of any relation.", run_id));
  return *manifest;
}

Result<std::string> GetManifestRelationName(Catalog& catalog, std::string_view manifest) {
  std::string name =
      TRY(catalog.QueryOne("SELECT ? ->> '$.relations.name'", {manifest}, ReadFirstColumnText))
          .value_or("");
  if (name.empty()) return MakeError(code::kInvalidInput, "The manifest has no `relations.name`.");
  return name;
}

Result<> ImportResultManifest(Catalog& catalog, std::string_view manifest,
                              std::string_view relation_name) {
  const std::string updated_manifest =
      TRY(catalog.QueryOne("SELECT json_set(?, '$.relations.name', ?, '$.relations.used_at', ?)",
                           {manifest, relation_name, GetUnixMillis()}, ReadFirstColumnText))
          .value_or("");
  TRY(ImportRow(catalog, updated_manifest, "runs"));
  return ImportRow(catalog, updated_manifest, "relations");
}

}  // namespace penstock
