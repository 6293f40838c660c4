#include "formats/tabular/collision_detector.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock::tabular {

bool CollisionDetector::ObserveCell(const Cell& cell, int64_t line, const FileContext& file,
                                    std::string_view column_name, ColumnPlan& plan) {
  const std::string_view text = TrimWhitespace(cell.text);
  if (cell.kind == CellKind::kEmpty) return false;
  const size_t separator_offset = std::min(text.find_first_of(".,"), text.size());
  const size_t last_nonzero = text.find_last_not_of("0.,");
  // Zero is ignored, because it often has a different scale, such as "0.0" among "4.50".
  if (last_nonzero == text.npos) return false;
  const std::string value(text.substr(0, std::max(separator_offset, last_nonzero + 1)));
  const auto previous_entry = literal_by_value_.find(value);
  if (previous_entry == literal_by_value_.end()) {
    if (literal_by_value_.size() < max_value_count_) literal_by_value_.emplace(value, text);
    return false;
  }
  if (previous_entry->second == text) return false;
  const std::string literals =
      Format("{} and {}", QuoteForMessage(previous_entry->second),
             Example{QuoteForMessage(text), line}.FormatWithLocation(file.line_label, file.name));
  // Manually entered amounts often include both "10" and "10.00".
  if (separator_offset == text.size() || separator_offset == previous_entry->second.size()) {
    if (separator_offset < text.size()) previous_entry->second = text;
    if (plan.warning.empty()) {
      plan.warning = Format(
          "Column {} contains {}, which are read as one number. If they are two codes, give the "
          "column the type 'VARCHAR' in the option types.",
          QuoteForMessage(column_name), literals);
    }
    return false;
  }
  plan.warning = Format(
      "Column {} is kept as text, since {} would be one number, and may be two codes. To read "
      "numbers, give the column the type '{}' in the option types.",
      QuoteForMessage(column_name), literals, FormatTypeName(plan.type));
  plan.type = {TypeId::kText};
  return true;
}

}  // namespace penstock::tabular
