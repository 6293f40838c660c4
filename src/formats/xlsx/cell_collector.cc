#include "formats/xlsx/cell_collector.h"

#include <algorithm>
#include <span>

#include "base/format.h"
#include "base/text.h"

namespace penstock::xlsx {

using tabular::CellKind;

void CellCollector::StartElement(std::string_view element, Attributes attributes) {
  if (extension_depth_ > 0 || element == "extLst") {
    ++extension_depth_;
  } else if (element == "c") {
    const std::string_view reference = attributes["r"];
    column_ = reference.empty() ? column_ + 1
                                : CellReference::Parse(reference).value_or(CellReference()).column;
    if (column_ < 1 || column_ > kMaxColumns) RejectCell("has no valid address");
    type_ = attributes["t"];
    style_ = ParseNumber<size_t>(attributes["s"]).value_or(0);
    raw_value_.clear();
    inline_text_.clear();
    formulas_.StartCell();
  } else if (element == "v") {
    raw_value_.clear();
    text = &raw_value_;
  } else if (element == "row") {
    line_ = ParseNumber<int32_t>(attributes["r"]).value_or(line_ + 1);
    column_ = 0;
  } else if (element == "f") {
    formulas_.AddFormula(attributes);
  } else {
    rich_text_.StartElement(element, *this, inline_text_);
  }
}

void CellCollector::EndElement(std::string_view element) {
  rich_text_.EndElement(element, *this);
  if (extension_depth_ > 0) {
    --extension_depth_;
  } else if (element == "c") {
    if (line_ >= range_.first.row && line_ <= range_.last.row && column_ >= range_.first.column &&
        column_ <= range_.last.column) {
      AddCell();
    }
  } else if (element == "row" && cells_.size() > (rows_.empty() ? 0 : rows_.back().end)) {
    rows_.push_back({line_, cells_.size()});
  }
}

std::string CellCollector::FindZeroFormulaColumn() const {
  const auto found = std::ranges::find(formula_results_, kZeroResult);
  return found == formula_results_.end() ? ""
                                         : FormatColumnLetters(found - formula_results_.begin());
}

void CellCollector::PopRow(tabular::Row& row) {
  const size_t begin = next_row_ == 0 ? 0 : rows_[next_row_ - 1].end;
  const auto [line, end] = rows_[next_row_++];
  row.line = line;
  row.cells.clear();
  for (const BufferedCell& cell : std::span(cells_).subspan(begin, end - begin)) {
    if (cell.index >= row.cells.size()) row.cells.resize(cell.index + 1);
    const std::string_view buffered_text = std::string_view(texts_).substr(cell.offset, cell.size);
    row.cells[cell.index] = {cell.shared_text.empty() ? buffered_text : cell.shared_text,
                             cell.kind};
  }
}

void CellCollector::DiscardConsumedRows() {
  if (rows_.empty()) return;
  cells_.erase(cells_.begin(), cells_.begin() + rows_.back().end);
  const size_t discarded_bytes = cells_.empty() ? texts_.size() : cells_.front().offset;
  texts_.erase(0, discarded_bytes);
  for (BufferedCell& cell : cells_) cell.offset -= discarded_bytes;
  rows_.clear();
  next_row_ = 0;
}

bool CellCollector::HasPlaceholderValue() {
  const bool is_zero = (type_.empty() || type_ == "n") && IsPlaceholderValue(raw_value_);
  if (!has_only_placeholders_ && is_zero) {
    const auto scan_result = HasOnlyPlaceholders(workbook_, sheet_);
    if (!scan_result) status = std::unexpected(scan_result.error());
    has_only_placeholders_ = scan_result.value_or(false);
  }
  if (has_only_placeholders_ == true) return is_zero;
  if (workbook_.recalculates_on_load) {
    formula_results_.resize(std::max<size_t>(formula_results_.size(), column_));
    formula_results_[column_ - 1] |= is_zero ? kZeroResult : kOtherResult;
  }
  return false;
}

void CellCollector::RejectCell(std::string_view reason) {
  status = workbook_.package.MakeCorruptionError(Format("a cell in row {} {}", line_, reason));
}

void CellCollector::AddCell() {
  // Some writers emit both <is> and <v> for an inline string. The `t` attribute selects the
  // value.
  if (!inline_text_.empty() && (type_ == "inlineStr" || raw_value_.empty())) {
    raw_value_.swap(inline_text_);
  }
  const bool has_formula = formulas_.IsFormulaCell(line_, column_);
  if (raw_value_.empty() || (has_formula && HasPlaceholderValue())) {
    uncalculated_count_ += has_formula && type_ != "str" ? 1 : 0;
    return;
  }
  BufferedCell cell{static_cast<size_t>(column_ - range_.first.column), texts_.size()};
  if (type_.empty() || type_ == "n") {
    static const CellFormat kGeneralFormat;
    const auto& formats = workbook_.formats;
    cell.kind = AppendNumberCell(TrimWhitespace(raw_value_),
                                 style_ < formats.size() ? formats[style_] : kGeneralFormat,
                                 workbook_.epoch, texts_);
  } else if (type_ == "s") {
    const size_t index = ParseNumber<size_t>(TrimWhitespace(raw_value_)).value_or(SIZE_MAX);
    if (index >= workbook_.strings.size()) return RejectCell("refers to a missing shared string");
    cell.shared_text = workbook_.strings[index];
    if (cell.shared_text.empty()) return;
  } else if (type_ == "b") {
    cell.kind = CellKind::kBoolean;
    texts_ += TrimWhitespace(raw_value_) == "1" || TrimWhitespace(raw_value_) == "true" ? "TRUE"
                                                                                        : "FALSE";
  } else {
    // A formula's string result and an error value such as #N/A are always text.
    if (has_formula || type_ == "e") cell.kind = CellKind::kText;
    if (type_ == "d") cell.kind = CellKind::kUntyped;
    UnescapeXmlText(raw_value_);
    texts_ += raw_value_;
  }
  cell.size = texts_.size() - cell.offset;
  cells_.push_back(cell);
  if (cells_.size() > 4 * kMaxColumns)
    RejectCell(Format("exceeds the limit of {} buffered cells", 4 * kMaxColumns));
}

}  // namespace penstock::xlsx
