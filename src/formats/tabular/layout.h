#pragma once

#include <span>

#include "formats/tabular/options.h"
#include "formats/tabular/rows.h"

// Locates the title, the header and the data in the first rows of a CSV file or a sheet.
namespace penstock::tabular {

struct Layout {
  size_t title_row_count = 0;
  bool has_header = true;
  // A header cell that resembles the values below it. Set only if the header row could also be
  // data.
  std::string_view ambiguous_value;
};

// `head` contains the first non-empty rows, and must not be empty.
Layout FindLayout(std::span<const Row> head, const Options& options);

// Returns whether `row` begins with a word such as "Total".
bool IsTotalsRow(const Row& row);

}  // namespace penstock::tabular
