#pragma once

#include <algorithm>

#include "formats/tabular/column_plan.h"
#include "formats/tabular/grid.h"
#include "formats/tabular/row_cache.h"

// The state shared by the passes of `ReadGrid`.
namespace penstock::tabular {

// The layout of the table in one input file.
struct GridPart {
  Input input;
  bool is_sheet = false;
  int64_t first_line = INT64_MAX;
  size_t width = 0;        // The cell count of the header, or of the first row if there is none.
  size_t named_width = 0;  // `width` without the header's trailing empty cells.
  std::vector<size_t> column_index_by_cell;
  std::optional<RowCache>
      row_cache;  // A sheet's rows from `first_line`, unless they are too large.

  std::string_view GetLineLabel() const { return is_sheet ? "row" : "line"; }
};

enum class RowKind { kData, kEmpty, kMalformed, kEnd };

// All passes classify rows with this class, so they select the same data rows.
class RowClassifier {
 public:
  RowClassifier(const GridPart& part, const Options& options)
      : part_(part), options_(options), next_line_(part.first_line) {}

  RowKind ClassifyRow(Row& row) {
    if (!row.parse_error.empty()) return RowKind::kMalformed;
    // In a single-column file, `""` distinguishes a NULL from an empty line.
    const bool is_single_quoted_value = part_.width == 1 && row.has_quotes;
    if (!is_single_quoted_value && std::ranges::none_of(row.cells, IsFilled)) {
      return options_.stop_at_empty ? RowKind::kEnd : RowKind::kEmpty;
    }
    if (options_.stop_at_empty && part_.is_sheet && row.line > next_line_) return RowKind::kEnd;
    next_line_ = row.line + 1;
    while (row.cells.size() > part_.width && !IsFilled(row.cells.back())) row.cells.pop_back();
    if (!part_.is_sheet && !options_.null_padding &&
        (row.cells.size() > part_.width || row.cells.size() < part_.named_width)) {
      return RowKind::kMalformed;
    }
    for (const std::string& null_text : options_.null_texts) {
      for (Cell& cell : row.cells) {
        if (cell.text == null_text) cell.kind = CellKind::kEmpty;
      }
    }
    return RowKind::kData;
  }

 private:
  const GridPart& part_;
  const Options& options_;
  int64_t next_line_;
};

// The result of the first pass, which each scan uses.
struct Grid {
  Options options;
  OpenRowsFunction open_rows;
  std::vector<GridPart> parts;
  std::vector<ColumnPlan> plans;
  std::vector<std::string> names;
};

// Returns a function that reads the rows of `part` again, from its row cache if it has one.
Result<ReadRowFunction> ReopenPart(const Grid& grid, const GridPart& part);

// Changes to text each column in `column_indexes` that has two literals of one number. This needs
// an extra pass, which is skipped if `column_indexes` is empty.
Result<> DetectCollisions(Grid& grid, const std::vector<size_t>& column_indexes,
                          const Context& context);

}  // namespace penstock::tabular
