#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/tabular/rows.h"
#include "formats/xlsx/formula_cache.h"

namespace penstock::xlsx {

struct CellRange {
  CellReference first{1, 1};
  CellReference last{kMaxColumns, INT32_MAX};
};

// Buffers the non-empty cells of the rows in one chunk of sheet XML.
class CellCollector final : public XmlHandler {
 public:
  CellCollector(const Workbook& workbook, Sheet sheet, CellRange range)
      : workbook_(workbook), sheet_(std::move(sheet)), range_(range) {}

  void StartElement(std::string_view element, Attributes attributes) override;

  void EndElement(std::string_view element) override;

  bool HasRow() const { return next_row_ < rows_.size(); }
  bool IsPastRange() const { return line_ > range_.last.row; }
  int64_t uncalculated_count() const { return uncalculated_count_; }
  // Returns the letters of the first column whose formula values are all 0, if the workbook is
  // flagged for recalculation and other columns have nonzero ones. Otherwise returns an empty
  // string.
  std::string FindZeroFormulaColumn() const;

  void PopRow(tabular::Row& row);

  // Discards the rows that `PopRow` returned, and keeps the cells of the incomplete last row.
  void DiscardConsumedRows();

 private:
  struct BufferedCell {
    size_t index;
    size_t offset;  // The byte offset in `texts_`.
    size_t size = 0;
    std::string_view shared_text;
    tabular::CellKind kind = tabular::CellKind::kTextInput;
  };
  struct RowEnd {
    int64_t line;
    size_t end;  // The end index in `cells_`.
  };

  static constexpr uint8_t kZeroResult = 1;
  static constexpr uint8_t kOtherResult = 2;

  // Call only for a formula cell. A non-calculating writer stores 0 and sets the recalculation
  // flag.
  bool HasPlaceholderValue();

  void RejectCell(std::string_view reason);

  void AddCell();

  const Workbook& workbook_;
  Sheet sheet_;
  CellRange range_;
  std::vector<BufferedCell> cells_;
  std::vector<RowEnd> rows_;
  std::string texts_;
  size_t next_row_ = 0;
  int64_t uncalculated_count_ = 0;
  FormulaTracker formulas_;
  std::optional<bool> has_only_placeholders_;  // Computed at the first formula whose value is 0.
  std::vector<uint8_t> formula_results_;       // `kZeroResult` and `kOtherResult` bits per column.
  int extension_depth_ = 0;  // The depth inside <extLst>, whose vendor extensions are ignored.

  // The state of the current cell.
  int64_t line_ = 0;
  int64_t column_ = 0;
  std::string type_;
  size_t style_ = 0;
  std::string raw_value_;
  std::string inline_text_;
  RichText rich_text_;
};

}  // namespace penstock::xlsx
