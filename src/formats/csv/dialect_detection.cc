#include "formats/csv/dialect_detection.h"

#include <algorithm>
#include <map>

namespace penstock::tabular {
namespace {

constexpr size_t kMaxSampledRows = 200;

// Measures how consistently a dialect splits the sampled rows.
struct DialectScore {
  // The fraction of rows with the most common field count above 1.
  double consistent_row_ratio = 0;
  size_t width = 0;
  size_t error_count = 0;
  bool pads_fields = false;
};

DialectScore ScoreDialect(const CsvDialect& dialect, std::string_view text, bool is_complete,
                          std::string_view comment) {
  RowSplitter splitter(dialect);
  DialectScore score;
  std::vector<size_t> widths;
  std::map<size_t, size_t> row_counts_by_width;
  size_t padded_row_count = 0;
  Row row;
  for (size_t length = 0; !text.empty() && widths.size() < kMaxSampledRows;
       text.remove_prefix(length)) {
    length = splitter.SplitRow(text, is_complete, row);
    if (length == 0) break;
    if (TrimWhitespace(text.substr(0, length)).empty()) continue;
    if (!comment.empty() && text.starts_with(comment)) continue;
    // Select this delimiter, so that reading fails with the field limit error. Any other delimiter
    // would silently produce one column.
    if (widths.empty() && row.parse_error == kTooManyFields)
      return {.consistent_row_ratio = 1, .width = kMaxColumns};
    score.error_count += row.parse_error.empty() ? 0 : 1;
    widths.push_back(row.parse_error.empty() ? row.cells.size() : 0);
    if (widths.back() < 2) continue;
    ++row_counts_by_width[widths.back()];
    // A quoted field is not evidence against padding. One with escapes is a copy outside `text`.
    const auto is_padded = [&](const Cell& cell) {
      const char* start = cell.text.data();
      const bool is_copy =
          std::less()(start, text.data()) || !std::less()(start, text.data() + text.size());
      return cell.text.empty() || *start == ' ' || is_copy || start[-1] == '"';
    };
    padded_row_count += std::all_of(row.cells.begin() + 1, row.cells.end(), is_padded) ? 1 : 0;
    score.pads_fields |=
        row.cells[1].text.starts_with(' ') && row_counts_by_width[widths.back()] == 1;
  }
  size_t max_row_count = 0;
  size_t split_row_count = 0;
  for (const auto& [width, count] : row_counts_by_width) {
    if (count >= max_row_count) std::tie(score.width, max_row_count) = std::pair(width, count);
    split_row_count += count;
  }
  score.pads_fields &= padded_row_count == split_row_count;
  // If the first row is a title, accept a width shared by most rows or by the last rows.
  if (max_row_count > 0 && (widths.front() > 1 || max_row_count * 2 > widths.size() ||
                            (max_row_count > 1 && widths.back() == score.width))) {
    score.consistent_row_ratio =
        static_cast<double>(max_row_count) / static_cast<double>(widths.size());
  }
  return score;
}

}  // namespace

CsvDialect DetectDialect(std::string_view text, bool is_complete, const Options& options,
                         const std::optional<std::string>& delimiter) {
  const auto get_first_char = [](const std::string& option_value) {
    return option_value.empty() ? '\0' : option_value.front();
  };
  CsvDialect base_dialect{.delimiter = delimiter.value_or("\n"),
                          .quote = get_first_char(options.quote.value_or("\"")),
                          .quoted_nulls = options.quoted_nulls};
  base_dialect.escape =
      options.escape.value_or("").empty() ? base_dialect.quote : options.escape->front();
  CsvDialect best_dialect = base_dialect;
  DialectScore best_score;
  // On a tie the earlier candidate is selected, because commas are common inside values.
  for (const std::string& candidate :
       delimiter ? std::vector{*delimiter} : std::vector<std::string>{"\t", ";", ",", "|"}) {
    CsvDialect dialect = base_dialect;
    dialect.delimiter = candidate;
    DialectScore score = ScoreDialect(dialect, text, is_complete, options.comment);
    if (score.error_count > 0 && !options.escape) {
      CsvDialect backslash_dialect = dialect;
      backslash_dialect.escape = '\\';
      if (const DialectScore backslash_score =
              ScoreDialect(backslash_dialect, text, is_complete, options.comment);
          backslash_score.error_count == 0) {
        std::tie(dialect, score) = std::pair(backslash_dialect, backslash_score);
      }
    }
    dialect.pads_fields = score.pads_fields;
    const bool is_wider =
        candidate == "|" && score.consistent_row_ratio > 0 && score.width > best_score.width;
    if (score.consistent_row_ratio > best_score.consistent_row_ratio ||
        (score.consistent_row_ratio == best_score.consistent_row_ratio && is_wider)) {
      std::tie(best_dialect, best_score) = std::pair(dialect, score);
    }
  }
  return best_dialect;
}

}  // namespace penstock::tabular
