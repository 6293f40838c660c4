#include "formats/parquet/scan_query.h"

#include "base/format.h"
#include "base/text.h"
#include "formats/parquet/partitions.h"

namespace penstock::parquet_files {
namespace {

std::string BuildSelectItem(std::string_view expression, std::string_view name) {
  return Format("{} AS {}", expression, QuoteByDoubling(name, '"'));
}

// Joins `selects` as a balanced tree, because DuckDB limits the depth of a query.
std::string BuildUnion(std::span<const std::string> selects) {
  if (selects.size() == 1) return selects[0];
  const size_t half = selects.size() / 2;
  return Format("({}) UNION ALL ({})", BuildUnion(selects.first(half)),
                BuildUnion(selects.subspan(half)));
}

// The SQL fragments that produce one file's partition columns.
struct PartitionSql {
  std::string select_items;
  std::string reader_options;

  bool operator==(const PartitionSql&) const = default;
};

class QueryBuilder {
 public:
  explicit QueryBuilder(const ScanRequest& request)
      : request_(request), files_(request.files), options_(request.options) {}

  Result<ScanQuery> BuildQuery(const Context& context) {
    std::vector<std::string> paths;
    for (const auto& file : files_) paths.push_back(file->path());
    partitions_ = TRY(FindPartitions(paths, options_));
    GroupFiles();
    ScanColumns scan_columns = TRY(PlanColumns(groups_, request_.can_defer, context));
    for (const ScanColumn& column : scan_columns.columns) AddColumn(column, scan_columns.warnings);

    std::vector<std::string> selects;
    for (size_t first = 0, end = 0; first < files_.size(); first = end) {
      const PartitionSql partition_sql = BuildPartitionSql(first);
      do {
        ++end;
      } while (end < files_.size() && CanShareReaderCall(first, end) &&
               BuildPartitionSql(end) == partition_sql);
      selects.push_back(BuildSelect(first, end, partition_sql));
    }
    std::string sql = BuildUnion(selects);
    if (options_.with_ordinality) {
      sql = Format("SELECT *, row_number() OVER () AS ordinality FROM ({})", sql);
    }
    return ScanQuery{std::move(sql), std::move(scan_columns.warnings),
                     std::move(scan_columns.deferred_names)};
  }

 private:
  void GroupFiles() {
    std::map<const FileSchema*, size_t> index_by_schema;
    for (const auto& file : files_) {
      const size_t index = index_by_schema.emplace(&file->schema(), groups_.size()).first->second;
      if (index == groups_.size()) groups_.emplace_back(&file->schema());
      groups_[index].files.push_back(file);
      group_indexes_.push_back(index);
    }
    select_lists_.resize(groups_.size());
  }

  void AddColumn(const ScanColumn& column, std::vector<std::string>& warnings) {
    column_names_.insert(ToLower(column.name));
    for (size_t i = 0; i < groups_.size(); ++i) {
      if (!select_lists_[i].empty()) select_lists_[i] += ", ";
      select_lists_[i] += BuildSelectItem(column.expressions[i], column.name);
    }
    if (column.file_count == files_.size() || options_.union_by_name) return;
    warnings.push_back(
        Format("Only {} of the {} files have the column \"{}\". It is NULL for the others.",
               column.file_count, files_.size(), column.name));
  }

  bool CanShareReaderCall(size_t file_index, size_t other_index) const {
    const size_t group = group_indexes_[file_index];
    const size_t other = group_indexes_[other_index];
    return group == other ||
           (groups_[group].schema->schema_bytes == groups_[other].schema->schema_bytes &&
            select_lists_[group] == select_lists_[other]);
  }

  // DuckDB's reader would replace a stored column with the partition key of the same name. Where
  // there is one, the other keys become constants instead.
  PartitionSql BuildPartitionSql(size_t file_index) const {
    const PartitionValues& values = partitions_.values[file_index];
    const auto is_shadowed = [&](const std::string& key) {
      return column_names_.contains(ToLower(key));
    };
    const bool uses_reader = !values.empty() && std::ranges::none_of(values, [&](const auto& pair) {
      return is_shadowed(pair.first) || ContainsString(kVirtualColumns, ToLower(pair.first));
    });
    PartitionSql sql;
    std::vector<std::string> hive_types;
    for (const auto& [key, type_name] : partitions_.type_names) {
      if (is_shadowed(key)) continue;
      const auto entry = values.find(key);
      std::string expression = QuoteByDoubling(key, '"');
      if (entry != values.end() && uses_reader) {
        hive_types.push_back(Format("{}: {}", expression, QuoteByDoubling(type_name, '\'')));
      } else {
        const bool is_null = entry == values.end() || !entry->second;
        expression = Format("CAST({} AS {})",
                            is_null ? "NULL" : QuoteByDoubling(*entry->second, '\''), type_name);
      }
      sql.select_items += ", " + BuildSelectItem(expression, key);
    }
    sql.reader_options = Format("hive_partitioning = {:d}", uses_reader);
    if (uses_reader)
      sql.reader_options += Format(", hive_types = {{{}}}", JoinStrings(hive_types, ", "));
    return sql;
  }

  // Returns the select items after the stored columns, for a run that starts at `first_file_index`.
  std::string BuildVirtualItems(size_t first_file_index) const {
    std::string items;
    std::set<std::string> names;
    const auto add_item = [&](std::string_view expression, const std::string& name) {
      if (names.insert(ToLower(name)).second) items += ", " + BuildSelectItem(expression, name);
    };
    if (options_.file_row_number) add_item("file_row_number", "file_row_number");
    if (!options_.filename_column.empty()) add_item("filename", options_.filename_column);
    for (const std::string& name : request_.virtual_columns) {
      if (column_names_.contains(name)) continue;
      add_item(name == "file_index" ? Format("file_index + {}::UBIGINT", first_file_index) : name,
               name);
    }
    return items;
  }

  std::string BuildPathList(size_t first, size_t end) const {
    const std::string glob = end - first == files_.size() ? request_.find_equivalent_glob() : "";
    if (!glob.empty()) return QuoteByDoubling(glob, '\'');
    std::vector<std::string> paths;
    for (size_t i = first; i < end; ++i) paths.push_back(QuotePath(files_[i]->path()));
    return JoinStrings(paths, ", ");
  }

  std::string BuildSelect(size_t first, size_t end, const PartitionSql& partition_sql) const {
    std::vector<std::string> aliases;
    size_t alias_count = 0;
    for (const SchemaField& column : files_[first]->schema().columns) {
      const std::string alias = GetColumnAlias(column.name);
      aliases.push_back(QuoteByDoubling(alias, '"'));
      if (alias != column.name) alias_count = aliases.size();
    }
    aliases.resize(alias_count);
    std::string reader_options = partition_sql.reader_options;
    // `explicit_cardinality` saves an estimate at each bind, but does not reflect partition
    // pruning.
    if (partitions_.type_names.empty()) {
      uint64_t row_count = 0;
      for (size_t i = first; i < end; ++i) row_count += files_[i]->row_count();
      reader_options += Format(", explicit_cardinality = {}", row_count);
    }
    return Format(
        "SELECT {}{}{} FROM system.main.read_parquet([{}], {}, binary_as_string = {:d}, "
        "can_have_nan = {:d}){}",
        select_lists_[group_indexes_[first]], BuildVirtualItems(first), partition_sql.select_items,
        BuildPathList(first, end), reader_options, options_.binary_as_string, options_.can_have_nan,
        aliases.empty() ? "" : Format(" files({})", JoinStrings(aliases, ", ")));
  }

  const ScanRequest& request_;
  const InspectedFiles& files_;
  const ScanOptions& options_;
  Partitions partitions_;
  std::vector<SchemaGroup> groups_;
  std::vector<size_t> group_indexes_;      // The index in `groups_` of each file.
  std::vector<std::string> select_lists_;  // The stored columns, for each group.
  std::set<std::string> column_names_;     // The stored columns, in lowercase.
};

}  // namespace

Result<ScanQuery> BuildScanQuery(const ScanRequest& request, const Context& context) {
  return QueryBuilder(request).BuildQuery(context);
}

}  // namespace penstock::parquet_files
