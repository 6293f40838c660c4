#include "services/relations/table_profiler.h"

#include <ranges>

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "columnar/json_encoder.h"
#include "results/table_buffer.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr size_t kMaxValueBytes = 120;
constexpr size_t kMaxResponseBytes = 16 << 10;

// DuckDB binds all of a relation's columns for each query, so a wide relation's are batched.
constexpr size_t kMaxQueries = 40;
// Up to this row count, planning a column's query takes longer than executing it.
constexpr int64_t kMaxSmallRelationRows = 50'000;
constexpr size_t kSmallRelationColumnsPerQuery = 100;

// Both queries return a list with the exact statistics of each column, from a single grouping. The
// members of each struct are in the order of `Statistic`.
constexpr std::string_view kColumnQuery = R"((
    WITH "value counts" AS MATERIALIZED (
      SELECT {0} AS v, count(*) AS n FROM "profiled columns" GROUP BY 1)
    SELECT [struct_pack(c := 0::BIGINT, row_count, null_count, distinct_count, min_value, max_value,
                        top_values)] FROM
      (SELECT coalesce(sum(n), 0)::BIGINT AS row_count,
              coalesce(sum(n) FILTER (v IS NULL), 0)::BIGINT AS null_count,
              count(v) AS distinct_count, min(v) AS min_value, max(v) AS max_value
       FROM "value counts"),
      (SELECT list(struct_pack(v, n) ORDER BY n DESC, v) AS top_values
       FROM (FROM "value counts" WHERE v IS NOT NULL ORDER BY n DESC, v LIMIT {1}))))";
// There are few distinct counts, so the top values come from the smallest values of each count,
// which avoids a sort.
constexpr std::string_view kGroupQuery = R"((
    SELECT list(struct_pack(c, row_count, null_count, distinct_count, min_value, max_value,
                            top_values)) FROM (
      SELECT c, sum(n * group_size)::BIGINT AS row_count,
             sum(n * (group_size - value_count))::BIGINT AS null_count,
             sum(value_count)::BIGINT AS distinct_count,
             min(smallest_values[1]) AS min_value, max(largest_value) AS max_value,
             flatten(list([struct_pack(v := x, n) FOR x IN smallest_values]
                          ORDER BY n DESC))[:{1}] AS top_values
      FROM (SELECT c, n, count(*) AS group_size, count(v) AS value_count,
                   min(v, {1}) AS smallest_values, max(v) AS largest_value
            FROM (SELECT c, v, count(*) AS n
                  FROM (SELECT unnest(range({2})) AS c, unnest([{0}]) AS v FROM "profiled columns")
                  GROUP BY c, v)
            GROUP BY c, n)
      GROUP BY c)))";
enum Statistic { kIndexInGroup, kRowCount, kNullCount, kDistinctCount, kMin, kMax, kTopValues };

// The indexes of the columns that one subquery profiles together.
using ColumnGroup = std::vector<size_t>;

Json FormatValue(const Column& column, size_t row) {
  std::string text;
  AppendJsonValue(column, row, text);
  if (text.size() <= kMaxValueBytes) return MakeRawJson(text);
  text.clear();
  AppendCellText(column, row, text);
  return std::string(TruncateUtf8(text, kMaxValueBytes)) +
         (text.size() > kMaxValueBytes ? "..." : "");
}

bool IsOrdered(const Type& type) {
  return type.children.empty() && type.id != TypeId::kJson && type.id != TypeId::kBlob;
}

// Returns false for a table or a view, whose columns may have a collation or a type that the result
// schema does not report.
bool IsSmallRelation(const TableReference& table) {
  return table.row_count && *table.row_count <= kMaxSmallRelationRows;
}

// Groups the columns of a small relation by type. Otherwise each column is its own group.
std::vector<ColumnGroup> GroupColumns(const TableReference& table, const ResultSchema& schema,
                                      size_t begin, size_t end) {
  std::vector<ColumnGroup> groups;
  for (size_t index = begin; index < end; ++index) {
    const auto matching_group = std::ranges::find_if(groups, [&](const ColumnGroup& group) {
      return IsSmallRelation(table) && schema.types[group.front()] == schema.types[index];
    });
    (matching_group == groups.end() ? groups.emplace_back() : *matching_group).push_back(index);
  }
  return groups;
}

std::string BuildStatisticsSql(const TableReference& table, const ResultSchema& schema,
                               std::span<const ColumnGroup> groups, size_t top_count) {
  std::vector<std::string> column_names;
  std::vector<std::string> queries;
  for (const ColumnGroup& group : groups) {
    for (const size_t index : group)
      column_names.push_back(QuoteByDoubling(schema.names[index], '"'));
    const std::string names = JoinStrings(std::span(column_names).last(group.size()), ", ");
    const std::string query =
        group.size() == 1
            ? Format(kColumnQuery, names, top_count)
            : Format(kGroupQuery, names, std::max<size_t>(top_count, 1), group.size());
    queries.push_back(Format("{} AS c{}", query, queries.size()));
  }
  return Format(R"(WITH "profiled columns" AS (SELECT {} FROM {}) SELECT {})",
                JoinStrings(column_names, ", "), table.FormatQuotedName(),
                JoinStrings(queries, ", "));
}

bool IsListOfStructs(const Type& type, size_t member_count) {
  return type.id == TypeId::kList && type.children[0].id == TypeId::kStruct &&
         type.children[0].children.size() == member_count;
}

// Validates the result's structure, because the engine also runs the agent's SQL and is untrusted.
bool HasStatistics(const Field& field, const ColumnGroup& group) {
  if (!IsListOfStructs(field.column.type(), kTopValues + 1)) return false;
  const Column& statistics = field.column.child();
  const Column& top_values = statistics.child(kTopValues);
  if (!IsListOfStructs(top_values.type(), 2)) return false;
  const Column& indexes = statistics.child(kIndexInGroup);
  for (const Column* integers :
       {&indexes, &statistics.child(kRowCount), &statistics.child(kNullCount),
        &statistics.child(kDistinctCount), &top_values.child().child(1)}) {
    if (integers->type().id != TypeId::kInt64) return false;
  }
  return std::ranges::all_of(std::views::iota(size_t{0}, indexes.size()),
                             [&](size_t row) { return indexes.Get<uint64_t>(row) < group.size(); });
}

// Returns the batch of one row that has one list column for each of `groups`.
Result<const Batch*> FindStatisticsBatch(TableBuffer& result, std::span<const ColumnGroup> groups) {
  for (const Batch& batch : result.batches()) {
    if (batch.row_count() == 1 && std::ranges::equal(batch.fields, groups, HasStatistics)) {
      return &batch;
    }
  }
  return MakeError(code::kQueryFailed,
                   "The profile query returned a result with an unexpected schema.");
}

// Returns the profile of a column that has no rows.
api::ColumnProfile MakeEmptyColumnProfile(const std::string& name, const Type& type) {
  api::ColumnProfile profile{.name = name, .type = FormatTypeName(type)};
  if (IsOrdered(type)) profile.range.emplace();
  return profile;
}

void FillColumnProfile(const Column& statistics, size_t row, size_t top_count,
                       api::ColumnProfile& profile) {
  profile.null_count = statistics.child(kNullCount).Get<int64_t>(row);
  profile.distinct_count = statistics.child(kDistinctCount).Get<int64_t>(row);
  if (profile.range) {
    profile.range->min = FormatValue(statistics.child(kMin), row);
    profile.range->max = FormatValue(statistics.child(kMax), row);
  }
  const Column& lists = statistics.child(kTopValues);
  for (const size_t item : std::views::iota(lists.GetBeginOffset(row), lists.GetEndOffset(row)) |
                               std::views::take(top_count)) {
    profile.top_values.push_back({.value = FormatValue(lists.child().child(0), item),
                                  .count = lists.child().child(1).Get<int64_t>(item)});
  }
}

// Returns the number of leading `columns` up to the one that exceeds `kMaxResponseBytes`.
size_t CountResponseColumns(const std::vector<api::ColumnProfile>& columns) {
  size_t count = 0;
  for (size_t bytes = 0; count < columns.size() && bytes <= kMaxResponseBytes; ++count) {
    bytes += api::Serialize(columns[count]).size();
  }
  return count;
}

}  // namespace

Result<api::ProfileResponse> TableProfiler::ProfileTable(const Workspace& workspace,
                                                         const TableReference& table,
                                                         size_t top_count,
                                                         const Context& context) const {
  api::TableProfile profile = TRY(ComputeProfile(workspace, table, top_count, context));
  // The profile may come from several queries, which must all have read the same result.
  if (TRY(ResolveTableReference(catalog_, workspace, table.name)).run_id != table.run_id) {
    return MakeError(code::kQueryFailed,
                     Format("{} was replaced while it was profiled.", table.name),
                     {"Profile it again."});
  }
  const fs::path path =
      GetConnectionDirectory(table.connection) / "profile" / (PercentEncode(table.name) + ".json");
  const Json artifact = api::Encode(api::ProfileArtifact{.profile = profile});
  TRY(TRY(OpenWorkspace(workspace)).WriteContents(path, SerializeJsonIndented(artifact) + "\n"));

  profile.columns.resize(CountResponseColumns(profile.columns));
  const bool is_truncated = profile.columns.size() < profile.column_count;
  api::ProfileResponse response{
      .profile = std::move(profile), .truncated = is_truncated, .artifact_path = path};
  if (is_truncated) {
    response.next_actions = {Format("Read {} for the other columns.", path.string())};
  }
  return response;
}

Result<api::TableProfile> TableProfiler::ComputeProfile(const Workspace& workspace,
                                                        const TableReference& table,
                                                        size_t top_count,
                                                        const Context& context) const {
  const ResultSchema schema = TRY(ReadTableSchema(duckdb_, workspace, table, context));
  const size_t column_count = schema.names.size();
  api::TableProfile profile{
      .relation_name = table.name, .run_id = table.run_id, .column_count = column_count};
  for (size_t i = 0; i < column_count; ++i) {
    profile.columns.push_back(MakeEmptyColumnProfile(schema.names[i], schema.types[i]));
  }
  const size_t columns_per_query =
      IsSmallRelation(table) ? kSmallRelationColumnsPerQuery : column_count / kMaxQueries + 1;
  for (size_t begin = 0; begin < column_count; begin += columns_per_query) {
    context.ReportProgress(
        {.completed_count = begin, .total_count = column_count, .unit = "columns"});
    const std::vector<ColumnGroup> groups =
        GroupColumns(table, schema, begin, std::min(begin + columns_per_query, column_count));
    TableBuffer result;
    TRY(duckdb_.ExecuteQuery(
        workspace, {.sql = BuildStatisticsSql(table, schema, groups, top_count)}, result, context));
    const Batch& batch = *TRY(FindStatisticsBatch(result, groups));
    for (const auto& [field, group] : std::views::zip(batch.fields, groups)) {
      const Column& statistics = field.column.child();
      for (size_t row = 0; row < statistics.size(); ++row) {
        profile.row_count = statistics.child(kRowCount).Get<int64_t>(row);
        const size_t column_index = group[statistics.child(kIndexInGroup).Get<uint64_t>(row)];
        FillColumnProfile(statistics, row, top_count, profile.columns[column_index]);
      }
    }
  }
  return profile;
}

}  // namespace penstock
