#include "services/query/schema_snapshot.h"

#include <algorithm>

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr size_t kMaxPageBytes = 6 << 10;

std::string GetFullName(const TableInfo& table) {
  return table.schema.empty() ? table.name : table.schema + "." + table.name;
}

// Encodes an arbitrary database or table name as a single file name.
std::string EncodeFileName(std::string_view name) {
  std::string encoded = PercentEncode(name);
  if (encoded.starts_with('.')) encoded.replace(0, 1, "%2E");
  if (encoded.size() <= 200) return encoded;
  return encoded.substr(0, 180) + "-" + EncodeHex(ComputeSha256(name)).substr(0, 12);
}

api::TableSummary MakeTableSummary(const TableInfo& table) {
  return {.name = GetFullName(table),
          .attributes = {table.kind, table.row_estimate, table.comment}};
}

api::ColumnDescription MakeColumnDescription(ColumnInfo&& column) {
  return {.name = std::move(column.name),
          .type = std::move(column.type),
          .nullable = column.nullable,
          .primary_key = column.primary_key,
          .references = std::move(column.references),
          .comment = std::move(column.comment)};
}

Result<std::vector<TableInfo>> ListSortedTables(const SchemaSource& source,
                                                const TableFilter& filter) {
  std::vector<TableInfo> tables = TRY(source.list_tables(filter));
  std::ranges::sort(tables, {},
                    [](const TableInfo& table) { return std::tie(table.schema, table.name); });
  return tables;
}

std::unexpected<Error> MakeUnknownTableError(const SchemaSource& source,
                                             const TableFilter& filter) {
  auto tables = source.list_tables({.database = filter.database});
  // Without the grant to list tables, the error has no suggestion.
  if (!tables && tables.error().code != code::kCapabilityDenied) {
    return std::unexpected(std::move(tables).error());
  }
  std::vector<std::string> names;
  for (const TableInfo& table : std::move(tables).value_or(std::vector<TableInfo>())) {
    names.push_back(filter.table.contains('.') ? GetFullName(table) : table.name);
  }
  const std::vector<std::string> similar_names = FindSimilarNames(filter.table, names);
  return MakeError(
      code::kNotFound, Format("{} has no table named {}.", source.connection, filter.table),
      {similar_names.empty() ? "Omit --table to list the tables."
                             : Format("Did you mean {}?", JoinStrings(similar_names, " or "))});
}

// Returns the table whose full name is `filter.table`, or else the only table that matches it.
Result<TableInfo> FindTable(const SchemaSource& source, const TableFilter& filter) {
  std::vector<TableInfo> matches = TRY(source.list_tables(filter));
  if (matches.empty()) return MakeUnknownTableError(source, filter);
  const auto exact_match = std::ranges::find(matches, filter.table, GetFullName);
  if (exact_match != matches.end()) return std::move(*exact_match);
  if (matches.size() == 1) return std::move(matches.front());

  std::vector<std::string> names;
  for (const TableInfo& table : matches) names.push_back(GetFullName(table));
  std::ranges::sort(names);
  return MakeError(code::kInvalidInput, Format("Several tables are named {}.", filter.table),
                   {"Specify one of: " + JoinStrings(names, ", ")});
}

// Serializes `object` followed by an unterminated array member `key`, which the caller completes.
template <class Object>
std::string SerializeWithOpenArray(Object object, std::string_view key) {
  std::string text = api::Serialize(std::move(object));
  text.pop_back();
  return Format("{},\"{}\":[", text, key);
}

// Saves every table and column of `database`, one per line, so that diff and grep work on the file.
Result<api::DescribeResponse> DescribeAllTables(const RequestContext& call,
                                                const SchemaSource& source,
                                                const std::string& database) {
  std::vector<TableInfo> tables =
      TRY(ListSortedTables(source, {.database = database, .with_columns = true}));
  const api::SchemaSnapshot header{.connection = source.connection, .database = database};
  api::SchemaCounts counts{.table_count = tables.size()};
  std::string text = SerializeWithOpenArray(header, "tables");
  for (TableInfo& table : tables) {
    text += &table == tables.data() ? "\n  " : ",\n  ";
    text += SerializeWithOpenArray(MakeTableSummary(table), "columns");
    for (ColumnInfo& column : table.columns) {
      text += &column == table.columns.data() ? "\n    " : ",\n    ";
      text += api::Serialize(MakeColumnDescription(std::move(column)));
    }
    text += "\n  ]}";
    counts.column_count += table.columns.size();
  }
  text += "\n]}\n";
  const fs::path path = GetConnectionDirectory(source.connection) / "metadata" /
                        EncodeFileName(database) / "schema.json";
  TRY(TRY(OpenWorkspace(call.workspace())).WriteContents(path, text));
  return api::DescribeResponse{
      .snapshot = header,
      .counts = counts,
      .artifact_path = GetPathForCaller(call.caller, path),
      .next_actions = {"`connection search WORDS` finds a table or a column in it."}};
}

Result<api::SchemaSnapshot> ReadSnapshot(const SchemaSource& source,
                                         const api::DescribeRequest& request) {
  api::SchemaSnapshot snapshot{.connection = source.connection, .database = request.database};
  if (!request.table.empty()) {
    TableInfo table = TRY(FindTable(
        source, {.database = request.database, .table = request.table, .with_columns = true}));
    api::TableSummary summary = MakeTableSummary(table);
    snapshot.table = {.table = std::move(summary.name),
                      .attributes = std::move(summary.attributes)};
    for (ColumnInfo& column : table.columns) {
      snapshot.table->columns.push_back(MakeColumnDescription(std::move(column)));
    }
  } else if (!request.database.empty()) {
    snapshot.tables.emplace();
    for (const TableInfo& table : TRY(ListSortedTables(source, {.database = request.database}))) {
      snapshot.tables->push_back(MakeTableSummary(table));
    }
  } else {
    snapshot.databases = TRY(source.list_databases());
    std::ranges::sort(*snapshot.databases);
  }
  return snapshot;
}

// Returns the path of the file for `snapshot`, relative to the workspace root.
fs::path GetSnapshotPath(const api::SchemaSnapshot& snapshot) {
  const fs::path root = GetConnectionDirectory(snapshot.connection) / "metadata";
  if (snapshot.databases) return root / "databases.json";
  const fs::path directory = root / EncodeFileName(snapshot.database);
  if (!snapshot.table) return directory / "tables.json";
  return directory / "tables" / (EncodeFileName(snapshot.table->table) + ".json");
}

// Reduces `items` to the page that starts at `offset`, and sets `page` and `next_offset` in
// `response`. A page ends with the item that reaches `kMaxPageBytes`.
template <class Item>
void SelectPage(std::vector<Item>& items, size_t offset, api::DescribeResponse& response) {
  const size_t begin = std::min(offset, items.size());
  size_t end = begin;
  for (size_t page_bytes = 0; end < items.size() && page_bytes < kMaxPageBytes; ++end) {
    page_bytes += api::Serialize(items[end]).size();
  }
  response.page = {.total = items.size(), .truncated = end < items.size()};
  if (end < items.size()) response.next_offset = end;
  items.resize(end);
  items.erase(items.begin(), items.begin() + begin);
}

}  // namespace

Result<api::DescribeResponse> DescribeSchema(RequestContext& call,
                                             const api::DescribeRequest& request,
                                             const SchemaSource& source) {
  call.audit.detail = TrimWhitespace(request.database + " " + request.table);
  if (request.all && !request.table.empty()) {
    return MakeError(code::kUsage, "Specify --all or --table, not both.");
  }
  if (request.all) return DescribeAllTables(call, source, request.database);

  api::DescribeResponse response{.snapshot = TRY(ReadSnapshot(source, request))};
  api::SchemaSnapshot& snapshot = response.snapshot;
  const fs::path path = GetSnapshotPath(snapshot);
  TRY(TRY(OpenWorkspace(call.workspace()))
          .WriteContents(path, SerializeJsonIndented(api::Encode(snapshot)) + "\n"));
  response.artifact_path = GetPathForCaller(call.caller, path);

  if (snapshot.databases) SelectPage(*snapshot.databases, request.offset, response);
  if (snapshot.tables) SelectPage(*snapshot.tables, request.offset, response);
  if (snapshot.table) SelectPage(snapshot.table->columns, request.offset, response);
  if (response.next_offset) {
    response.next_actions = {Format("Add --offset {} for more, or read them all in {}.",
                                    *response.next_offset, path.string())};
  }
  return response;
}

}  // namespace penstock
