#include "formats/csv/stray_quote.h"

#include "base/text.h"

namespace penstock::tabular {
namespace {

bool HasLineBreak(const Cell& cell) { return cell.text.contains('\n') || cell.text.contains('\r'); }

struct SplitLines {
  std::vector<std::string_view>
      fields;                    // The fields of the lines whose field count equals the row's.
  bool has_ragged_line = false;  // Another line has a different field count.
};

// Splits `row` as if the quotes around its line breaks were ordinary characters. The result is
// empty unless the first and last lines then have as many fields as `row`.
SplitLines SplitIntoLines(const Row& row, std::string_view delimiter) {
  std::vector<std::string_view> fields;
  bool has_ragged_line = false;
  size_t line_start = 0;
  const auto end_line = [&] {
    if (fields.size() == line_start + 1 && TrimWhitespace(fields.back()).empty()) fields.pop_back();
    const size_t field_count = fields.size() - line_start;
    const bool is_ragged = field_count != 0 && field_count != row.cells.size();
    if (is_ragged) fields.resize(line_start);
    line_start = fields.size();
    has_ragged_line |= is_ragged;
    return !is_ragged;
  };
  for (const Cell& cell : row.cells) {
    std::string_view remaining_text = cell.text;
    const bool has_line_break = HasLineBreak(cell);
    for (size_t index = 0; has_line_break && index < remaining_text.size();) {
      const bool ends_line = remaining_text[index] == '\n' || remaining_text[index] == '\r';
      if (!ends_line && !remaining_text.substr(index).starts_with(delimiter)) {
        ++index;
        continue;
      }
      // One surplus field is enough to mark the line as ragged.
      if (fields.size() - line_start <= row.cells.size())
        fields.push_back(remaining_text.substr(0, index));
      remaining_text.remove_prefix(std::exchange(index, 0) + (ends_line ? 1 : delimiter.size()));
      if (ends_line && !end_line() && fields.empty()) return {};
    }
    fields.push_back(remaining_text);
  }
  if (!end_line()) return {};
  return {std::move(fields), has_ragged_line};
}

}  // namespace

bool HasStrayQuote(const Row& row, std::string_view delimiter) {
  const size_t width = row.cells.size();
  if (width < 2) return false;
  const auto [fields, has_ragged_line] = SplitIntoLines(row, delimiter);
  const size_t line_count = fields.size() / width;
  if (line_count < 2) return false;

  // An address such as "12 Main St, Apt 4\nSpringfield, IL" can have matching field counts by
  // chance, so also check that the lines have numbers or dates in the same columns.
  const auto quoted_cell = std::ranges::find_if(row.cells, HasLineBreak);
  bool has_data_column = false;
  bool has_mixed_column = false;
  for (size_t column = 0; column < width; ++column) {
    if (std::cmp_equal(column, quoted_cell - row.cells.begin())) continue;
    size_t data_count = 0;
    size_t word_count = 0;
    for (size_t index = column; index < fields.size(); index += width) {
      const Cell cell{fields[index], CellKind::kUntyped};
      if (HasValue(cell)) ++(IsDataCell(cell) ? data_count : word_count);
    }
    has_data_column |= data_count > 1 && word_count == 0;
    has_mixed_column |= data_count > 0 && word_count > 0;
  }
  if (has_data_column && !has_mixed_column) return true;
  const bool is_prose = quoted_cell->text.contains(std::string(delimiter) + ' ');
  const bool ends_in_inches = IsDigit(quoted_cell->text.back());
  if (is_prose || (has_ragged_line && (has_mixed_column || !ends_in_inches))) return false;
  if (delimiter == "\t") return true;
  if (has_mixed_column) return has_data_column && line_count > 2;
  return line_count > 2 || delimiter != "," || ends_in_inches;
}

}  // namespace penstock::tabular
