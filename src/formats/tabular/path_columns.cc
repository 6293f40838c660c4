#include "formats/tabular/path_columns.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "formats/tabular/collision_detector.h"

namespace penstock::tabular {
namespace {

struct PathColumn {
  std::vector<std::string> values;  // Indexed by file.
  ColumnPlan plan;
};

constexpr const char* kNullPartitionValue = "NULL";

Cell MakePathCell(const std::string& value) {
  const bool is_null = value == kNullPartitionValue || value == "__HIVE_DEFAULT_PARTITION__";
  return {value, is_null ? CellKind::kEmpty : CellKind::kUntyped};
}

ColumnPlan PlanPartition(const std::string& key, const std::vector<std::string>& values,
                         const Options& options) {
  const Options path_options{.all_text = !options.infers_partition_types};
  ColumnInference inference(path_options);
  for (const std::string& value : values) inference.profile().ObserveCell(MakePathCell(value), 0);
  inference.EndFile({});
  ColumnPlan plan = inference.FinalizePlan(key, {});
  CollisionDetector detector(values.size());
  for (size_t index = 0; inference.may_hold_codes() && index < values.size(); ++index) {
    if (detector.ObserveCell(MakePathCell(values[index]), 0, {}, key, plan)) break;
  }
  for (const auto& [column, type] : options.partition_types) {
    if (EqualsIgnoringCase(column, key)) ApplyTypeOverride(type, plan);
  }
  return plan;
}

// A file whose path has no directory for a partition key gets NULL for that key.
std::map<std::string, PathColumn> ParsePartitions(const std::vector<Input>& inputs,
                                                  const Options& options) {
  std::map<std::string, PathColumn> partitions;
  for (size_t file_index = 0; file_index < inputs.size(); ++file_index) {
    std::vector<std::string> directories = SplitString(inputs[file_index].name, '/');
    directories.pop_back();
    for (const std::string& directory : directories) {
      const auto parts = SplitString(directory, '=');
      if (parts.size() != 2 || parts[0].empty()) continue;
      const std::string value = PercentDecode(parts[1]);
      auto& values = partitions[parts[0]].values;
      if (values.size() < file_index) values.resize(file_index, kNullPartitionValue);
      if (values.size() == file_index) values.push_back(IsUtf8(value) ? value : parts[1]);
    }
  }
  for (auto& [key, column] : partitions) {
    column.values.resize(inputs.size(), kNullPartitionValue);
    column.plan = PlanPartition(key, column.values, options);
  }
  return partitions;
}

}  // namespace

void AddPathColumns(const std::vector<Input>& inputs, const Options& options, Table& table) {
  std::vector<PathColumn> path_columns;
  const size_t first_path_index = table.columns.size();
  const auto find_column = [&](const std::string& name) {
    return std::ranges::find_if(table.columns, [&](const TableColumn& file_column) {
      return EqualsIgnoringCase(file_column.name, name);
    });
  };
  // Returns the column's final name, which has a suffix if `name` is already in use.
  const auto add_column = [&](std::string name, PathColumn column) {
    while (find_column(name) != table.columns.end()) name += "_1";
    table.columns.push_back({name, column.plan.type});
    path_columns.push_back(std::move(column));
    return name;
  };
  if (!options.filename_column.empty()) {
    PathColumn names;
    for (const Input& input : inputs) names.values.push_back(input.name);
    add_column(options.filename_column, std::move(names));
  }
  if (options.hive_partitioning) {
    for (auto& [key, column] : ParsePartitions(inputs, options)) {
      const auto file_column = find_column(key);
      if (file_column == table.columns.end()) {
        add_column(key, std::move(column));
      } else if (file_column->is_missing_in_a_file ||
                 ContainsString(column.values, kNullPartitionValue)) {
        std::string warning = Format(
            "Column \"{0}\" has the files' own values, and none from directories named {0}=...",
            key);
        if (file_column->is_missing_in_a_file) {
          const std::string name = add_column(key, std::move(column));
          warning += Format(" Those are in column \"{}\".", name);
        }
        table.warnings.push_back(std::move(warning));
      }
    }
  }
  if (path_columns.empty()) return;

  table.open = [open = std::move(table.open), path_columns,
                first_path_index](size_t file_index) -> Result<RowAppender> {
    return [append = TRY(open(file_index)), &path_columns, first_path_index, file_index,
            defaults = Options(),
            scratch = std::string()](std::span<Column* const> columns) mutable -> Result<bool> {
      if (!TRY(append(columns))) return false;
      for (size_t i = 0; i < path_columns.size(); ++i) {
        Column* column = columns[first_path_index + i];
        const std::string& value = path_columns[i].values[file_index];
        if (column != nullptr &&
            !AppendCell(MakePathCell(value), path_columns[i].plan, 0, defaults, *column, scratch)) {
          return MakeError(code::kInvalidInput,
                           Format("A path has the partition value {}, which is not a valid {}.",
                                  QuoteForMessage(value), FormatTypeName(column->type())),
                           {"Choose another type in the option hive_types."});
        }
      }
      return true;
    };
  };
}

}  // namespace penstock::tabular
