#pragma once

#include <span>

#include "formats/tabular/rows.h"

// Detects whether the first row of a table is a header. `rows` must contain at least one row.
namespace penstock::tabular {

// Returns whether the first row has a word above a column of mostly numbers or dates.
bool HasLabelAboveData(std::span<const Row> rows);

// Returns whether the first row has only words, or words and year or date column labels.
bool HasOnlyLabels(std::span<const Row> rows);

struct HeaderGuess {
  bool is_header = false;
  std::string_view ambiguous_value;  // See `Layout::ambiguous_value`.
};

HeaderGuess GuessHeader(std::span<const Row> rows);

}  // namespace penstock::tabular
