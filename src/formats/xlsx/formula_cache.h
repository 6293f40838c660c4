#pragma once

#include "formats/xlsx/workbook.h"

namespace penstock::xlsx {

// Tracks which cells of a sheet contain a formula result. Only the first cell in the range of an
// array formula has an <f> element.
class FormulaTracker {
 public:
  // Records an <f> element of the current cell.
  void AddFormula(Attributes attributes);
  void StartCell() { has_formula_ = false; }
  bool IsFormulaCell(int64_t row, int64_t column) const {
    return has_formula_ ||
           (std::cmp_less(column, last_array_rows_.size()) && row <= last_array_rows_[column]);
  }

 private:
  bool has_formula_ = false;
  std::vector<int64_t> last_array_rows_;  // Indexed by column number.
};

// Returns whether `raw_value`, the text of a <v>, is the 0 that a non-calculating writer stores.
bool IsPlaceholderValue(std::string_view raw_value);

// Returns whether `sheet` is flagged for recalculation on load and all its cached formula values
// are 0. Stops reading at the first nonzero value.
Result<bool> HasOnlyPlaceholders(const Workbook& workbook, const Sheet& sheet);

}  // namespace penstock::xlsx
