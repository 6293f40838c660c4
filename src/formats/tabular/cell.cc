#include "formats/tabular/cell.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "formats/tabular/locale_parsing.h"

namespace penstock::tabular {

bool IsFilled(const Cell& cell) {
  return cell.kind != CellKind::kEmpty && !TrimWhitespace(cell.text).empty();
}

bool HasValue(const Cell& cell) {
  constexpr auto kMarkers = std::to_array<std::string_view>(
      {"na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?"});
  const auto is_marker = [&](std::string_view marker) {
    return EqualsIgnoringCase(TrimWhitespace(cell.text), marker);
  };
  return IsFilled(cell) && std::ranges::none_of(kMarkers, is_marker);
}

bool IsDateOrTimeCell(const Cell& cell) {
  const std::string_view text = TrimWhitespace(cell.text);
  return cell.kind == CellKind::kUntyped && (ParseLocalizedDateTime(text, DateOrder::kDayFirst) ||
                                             ParseLocalizedDateTime(text, DateOrder::kMonthFirst) ||
                                             HasShortYear(text) || ParseLocalizedTime(text));
}

bool IsDataCell(const Cell& cell) {
  if (cell.kind != CellKind::kUntyped) return cell.kind >= CellKind::kNumber;
  const std::string_view text = TrimWhitespace(cell.text);
  std::string scratch;
  return IsCode(text) || ParseLocalizedNumber(text, '.', scratch) ||
         ParseLocalizedNumber(text, ',', scratch) || IsDateOrTimeCell(cell) ||
         EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false");
}

std::string QuoteForMessage(std::string_view text) {
  const std::string_view prefix = TruncateUtf8(text, 60);
  return Format("\"{}{}\"", EscapeControlCharacters(prefix),
                prefix.size() < text.size() ? "..." : "");
}

}  // namespace penstock::tabular
