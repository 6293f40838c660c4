#include "formats/tabular/layout.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/tabular/header.h"

namespace penstock::tabular {
namespace {

constexpr size_t kMaxTitleRows = 30;
// The maximum title length above an all-text table when no blank line separates them.
constexpr size_t kMaxAdjacentTitleRows = 2;

size_t CountFilledCells(const Row& row) { return std::ranges::count_if(row.cells, IsFilled); }
const Cell& GetFirstFilledCell(const Row& row) {
  return *std::ranges::find_if(row.cells, IsFilled);
}

// Returns whether `row` names every column except the first, as above a column of row labels.
bool IsHeaderWithIndexColumn(const Row& row, size_t width) {
  return row.cells.size() == width && CountFilledCells(row) + 1 == width &&
         !IsFilled(row.cells.front());
}

bool IsHeaderBelowTitle(std::span<const Row> head, size_t index) {
  const Row& header = head[index];
  const size_t filled_count = CountFilledCells(header);
  if (filled_count < 2 || !HasOnlyLabels(head.subspan(index))) return false;
  const bool has_label_above_data = HasLabelAboveData(head.subspan(index));
  const bool follows_blank_line = header.line > head[index - 1].line + 1;
  // A single-column list may have annotations in a second column, on one row or on all later rows.
  const auto rows_below = head.subspan(index + 1);
  const size_t wide_row_count =
      std::ranges::count_if(rows_below, [](const Row& row) { return CountFilledCells(row) > 1; });
  if (!has_label_above_data && (wide_row_count * 2 <= rows_below.size() ||
                                (!follows_blank_line && index > kMaxAdjacentTitleRows))) {
    return false;
  }
  return std::ranges::all_of(head.first(index), [&](const Row& title_row) {
    const size_t title_filled_count = CountFilledCells(title_row);
    // A comment line may contain any number of delimiters.
    if (has_label_above_data && GetFirstFilledCell(title_row).text.starts_with("# ")) return true;
    if (title_filled_count >= filled_count) return false;
    if (title_filled_count == 1 || GetFirstFilledCell(title_row).text.starts_with('#')) return true;
    return (has_label_above_data &&
            (follows_blank_line || title_filled_count * 2 <= filled_count + 1)) ||
           (follows_blank_line && title_filled_count * 2 <= filled_count);
  });
}

// Returns the number of single-cell rows above a wider table whose first row is not a clear header.
size_t CountSingleCellTitleRows(std::span<const Row> head) {
  const auto is_wide = [](const Row& row) { return CountFilledCells(row) > 1; };
  const size_t count = std::ranges::find_if(head, is_wide) - head.begin();
  if (count == 0 || count == head.size() || count > kMaxTitleRows) return 0;
  const auto table = head.subspan(count);
  const bool follows_blank_line = table.front().line > head[count - 1].line + 1;
  const bool is_wider = count <= kMaxAdjacentTitleRows && CountFilledCells(table.front()) > 2 &&
                        !HasLabelAboveData(head);
  const size_t wide_count = std::ranges::count_if(table, is_wide);
  return (follows_blank_line || is_wider) && wide_count > 1 && wide_count * 2 > table.size() &&
                 HasOnlyLabels(head)
             ? count
             : 0;
}

}  // namespace

Layout FindLayout(std::span<const Row> head, const Options& options) {
  Layout layout;
  const bool has_explicit_start = options.skip || !options.range.empty() || options.header == false;
  if (!has_explicit_start && head.size() > 1 &&
      !(head[1].line == head[0].line + 1 &&
        IsHeaderWithIndexColumn(head[0], CountFilledCells(head[1])))) {
    for (size_t i = 1; i < std::min(head.size(), kMaxTitleRows + 1); ++i) {
      if (IsHeaderBelowTitle(head, i)) layout.title_row_count = i;
    }
    if (layout.title_row_count == 0) layout.title_row_count = CountSingleCellTitleRows(head);
  }
  const HeaderGuess guess = GuessHeader(head.subspan(layout.title_row_count));
  layout.has_header = options.header.value_or(guess.is_header);
  if (!options.header) layout.ambiguous_value = guess.ambiguous_value;
  return layout;
}

bool IsTotalsRow(const Row& row) {
  constexpr auto kTotalLabels = std::to_array<std::string_view>(
      {"total", "totals", "grand_total", "sum", "summe", "gesamt", "totale", "totaal"});
  const auto first = std::ranges::find_if(row.cells, IsFilled);
  return first != row.cells.end() && first->text.size() <= 16 && IsLetter(first->text.front()) &&
         std::ranges::contains(kTotalLabels, ToSnakeCase(first->text));
}

}  // namespace penstock::tabular
