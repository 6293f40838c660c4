#pragma once

#include "base/files.h"
#include "formats/tabular/grid.h"
#include "formats/tabular/table_scan.h"
#include "support.h"

namespace penstock::fuzz {

// `content` must outlive the returned `Input`.
inline tabular::Input MakeMemoryInput(std::string_view content) {
  return {"file", [content] { return CreateMemoryFile(content); }};
}

// Maps each bit of `bits` to one reader option.
inline tabular::Options MakeOptionsFromBits(uint8_t bits) {
  return {.null_padding = (bits & 1) != 0,
          .ignore_errors = (bits & 2) != 0,
          .header = (bits & 4) != 0 ? std::optional(false) : std::nullopt,
          .stop_at_empty = (bits & 8) != 0,
          .normalize_names = (bits & 16) != 0,
          .all_text = (bits & 128) != 0};
}

// Requires that the scan of a file that type inference accepted succeeds, with the inferred types
// and the same row count.
inline void RequireConsistentPasses(const Result<tabular::Table>& table) {
  if (!table) return;
  std::vector<size_t> column_indexes;
  for (size_t i = 0; i < table->columns.size(); ++i) {
    if (table->columns[i].ambiguity_error.empty()) column_indexes.push_back(i);
  }
  if (column_indexes.empty()) return;
  auto scan = tabular::TableScan::Start(*table, column_indexes).value();
  uint64_t row_count = 0;
  while (true) {
    const auto batch = scan.Next(100);
    if (!batch)
      return RequireProperty(false, "an accepted file can be read", batch.error().message);
    if (*batch == nullptr || (*batch)->row_count() == 0) break;
    RequireValidBatch(**batch);
    row_count += (*batch)->row_count();
  }
  RequireProperty(row_count == table->row_count, "both passes count the same rows");
}

}  // namespace penstock::fuzz
