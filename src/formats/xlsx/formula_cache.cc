#include "formats/xlsx/formula_cache.h"

#include "base/text.h"

namespace penstock::xlsx {
namespace {

class CachedValueScanner final : public XmlHandler {
 public:
  void StartElement(std::string_view element, Attributes attributes) override {
    if (element == "c") {
      has_formula_ = false;
      raw_value_.clear();
    }
    has_formula_ |= element == "f";
    if (element == "v") text = &raw_value_;
    if (element == "sheetCalcPr") recalculates_on_load |= attributes.IsTrue("fullCalcOnLoad");
  }

  void EndElement(std::string_view element) override {
    text = nullptr;
    has_calculated_value |=
        element == "c" && has_formula_ && !raw_value_.empty() && !IsPlaceholderValue(raw_value_);
  }

  bool recalculates_on_load = false;
  bool has_calculated_value = false;

 private:
  bool has_formula_ = false;
  std::string raw_value_;
};

}  // namespace

void FormulaTracker::AddFormula(Attributes attributes) {
  has_formula_ = true;
  if (attributes["t"] != "array") return;
  const std::vector<std::string> corners = SplitString(attributes["ref"], ':');
  if (corners.size() != 2) return;
  const auto first = CellReference::Parse(corners[0]);
  const auto last = CellReference::Parse(corners[1]);
  if (!first || !last) return;
  last_array_rows_.resize(std::max<size_t>(last_array_rows_.size(), last->column + 1));
  for (int64_t column = first->column; column <= last->column; ++column) {
    last_array_rows_[column] = last->row;
  }
}

bool IsPlaceholderValue(std::string_view raw_value) {
  return ParseNumber<double>(TrimWhitespace(raw_value)) == 0.0;
}

Result<bool> HasOnlyPlaceholders(const Workbook& workbook, const Sheet& sheet) {
  CachedValueScanner scanner;
  const auto xml = TRY(workbook.package.OpenPart(sheet.part, scanner));
  while (!scanner.has_calculated_value && TRY(xml->ParseNextChunk())) {
  }
  return !scanner.has_calculated_value &&
         (workbook.recalculates_on_load || scanner.recalculates_on_load);
}

}  // namespace penstock::xlsx
