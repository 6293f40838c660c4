#include "formats/tabular/grid.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "formats/tabular/grid_inference.h"

namespace penstock::tabular {
namespace {

// Returns the index of the column `name`, or `position` if `name` is empty. `option_name` is for
// the error message.
Result<size_t> FindColumn(const Grid& grid, std::string_view option_name, const std::string& name,
                          size_t position) {
  const auto matches_name = [&](const std::string& column_name) {
    return EqualsIgnoringCase(column_name, name);
  };
  const size_t index =
      name.empty() ? position : std::ranges::find_if(grid.names, matches_name) - grid.names.begin();
  if (index < grid.names.size()) return index;
  return MakeError(
      code::kInvalidInput,
      Format("The option {} names a column that {} does not have: {}.", option_name,
             grid.parts[0].input.name, name.empty() ? std::to_string(position + 1) : name),
      {"Its columns are: " + JoinStrings(grid.names, ", ")});
}

Result<> ApplyTypeOverrides(Grid& grid) {
  const auto& type_overrides = grid.options.types;
  for (size_t i = 0; i < type_overrides.size(); ++i) {
    ApplyTypeOverride(type_overrides[i].type,
                      grid.plans[TRY(FindColumn(grid, "types", type_overrides[i].column, i))]);
  }
  for (const std::string& name : grid.options.not_null_columns) {
    grid.plans[TRY(FindColumn(grid, "force_not_null", name, grid.names.size()))].keeps_null_text =
        true;
  }
  return {};
}

// The second pass, which converts the rows of one file to the inferred types.
class GridRowAppender {
 public:
  GridRowAppender(const Grid& grid, size_t file_index, ReadRowFunction read_row)
      : grid_(grid),
        file_index_(file_index),
        part_(grid.parts[file_index]),
        read_row_(std::move(read_row)),
        classifier_(part_, grid.options),
        cell_index_by_column_(grid.plans.size(), SIZE_MAX) {
    for (size_t cell = 0; cell < part_.column_index_by_cell.size(); ++cell) {
      if (part_.column_index_by_cell[cell] != SIZE_MAX)
        cell_index_by_column_[part_.column_index_by_cell[cell]] = cell;
    }
  }

  Result<bool> operator()(std::span<Column* const> columns) {
    while (TRY(read_row_(row_))) {
      if (row_.line < part_.first_line) continue;
      const RowKind row_kind = classifier_.ClassifyRow(row_);
      if (row_kind == RowKind::kEnd) break;
      if (row_kind == RowKind::kData && TRY(AppendRow(columns))) return true;
      if (row_kind == RowKind::kMalformed && !grid_.options.ignore_errors) {
        return MakeFileChangedError(part_.input.name);
      }
    }
    return false;
  }

 private:
  // Returns false if the row is skipped because a value does not convert to a user-specified type.
  Result<bool> AppendRow(std::span<Column* const> columns) {
    const auto get_cell = [&](size_t i) {
      return cell_index_by_column_[i] < row_.cells.size() ? row_.cells[cell_index_by_column_[i]]
                                                          : Cell();
    };
    for (size_t i = 0; grid_.options.ignore_errors && i < cell_index_by_column_.size(); ++i) {
      if (!grid_.plans[i].allows_rounding) continue;
      Column trial_column(grid_.plans[i].type);
      if (!AppendCell(get_cell(i), grid_.plans[i], file_index_, grid_.options, trial_column,
                      scratch_))
        return false;
    }
    for (size_t i = 0; i < cell_index_by_column_.size(); ++i) {
      const ColumnPlan& plan = grid_.plans[i];
      if (columns[i] == nullptr ||
          AppendCell(get_cell(i), plan, file_index_, grid_.options, *columns[i], scratch_)) {
        continue;
      }
      if (!plan.allows_rounding) return MakeFileChangedError(part_.input.name);
      return MakeError(
          code::kInvalidInput,
          Format("Column {} contains {} in {} {} of {}, which is not a valid {}.",
                 QuoteForMessage(grid_.names[i]), QuoteForMessage(get_cell(i).text),
                 part_.GetLineLabel(), row_.line, part_.input.name, FormatTypeName(plan.type)),
          {"Choose another type, or set nullstr, dateformat or ignore_errors."});
    }
    return true;
  }

  const Grid& grid_;
  size_t file_index_;
  const GridPart& part_;
  ReadRowFunction read_row_;
  RowClassifier classifier_;
  std::vector<size_t> cell_index_by_column_;
  Row row_;
  std::string scratch_;
};

}  // namespace

Result<Table> ReadGrid(const std::vector<Input>& inputs, const Options& options,
                       OpenRowsFunction open_rows, const Context& context) {
  const auto grid = std::make_shared<Grid>(options, open_rows);
  Table table{.file_count = inputs.size()};
  TRY(InferGridSchema(inputs, *grid, table, context));
  TRY(ApplyTypeOverrides(*grid));
  for (size_t i = 0; i < grid->plans.size(); ++i) {
    const ColumnPlan& plan = grid->plans[i];
    table.columns[i] = {grid->names[i], plan.type, plan.ambiguity_error, plan.warning,
                        table.columns[i].is_missing_in_a_file};
  }
  table.open = [grid](size_t file_index) -> Result<RowAppender> {
    return GridRowAppender(*grid, file_index, TRY(ReopenPart(*grid, grid->parts[file_index])));
  };
  return table;
}

}  // namespace penstock::tabular
