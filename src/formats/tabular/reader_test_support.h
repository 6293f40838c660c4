#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>

#include "base/files.h"
#include "formats/tabular/input.h"
#include "formats/tabular/table_scan.h"

// Helpers for the unit tests of the file readers.
namespace penstock::tabular {

inline Input CreateMemoryInput(const std::string& text) {
  return {"f", [text]() -> Result<Fd> {
            Fd fd(memfd_create("table", 0));
            TRY(WriteAll(fd.get(), text));
            lseek(fd.get(), 0, SEEK_SET);
            return fd;
          }};
}

// If inference accepts a file, the scan must return every row in the inferred types.
inline void ExpectConsistentPasses(const Result<Table>& table, const std::string& text,
                                   int& accepted_count) {
  if (!table) {
    EXPECT_EQ(table.error().code, code::kInvalidInput) << text;
    return;
  }
  std::vector<size_t> column_indexes;
  for (size_t i = 0; i < table->columns.size(); ++i) {
    if (table->columns[i].ambiguity_error.empty()) column_indexes.push_back(i);
  }
  if (column_indexes.empty()) return;
  auto scan = TableScan::Start(*table, column_indexes);
  const auto batch = scan->Next(1000);
  ASSERT_TRUE(batch) << batch.error().message << "\n" << text;
  for (const Field& field : (*batch)->fields)
    ASSERT_EQ(field.column.size(), table->row_count) << text;
  ++accepted_count;
}

class RandomInputTest : public testing::Test {
 protected:
  const std::string& PickRandomItem(const std::vector<std::string>& items) {
    return items[random() % items.size()];
  }
  std::string BuildRandomText(const std::vector<std::string>& items, size_t max_count) {
    std::string text;
    for (size_t count = 1 + random() % max_count; count > 0; --count) text += PickRandomItem(items);
    return text;
  }

  std::mt19937 random{11};  // NOLINT(bugprone-random-generator-seed)
  int accepted_count = 0;
};

}  // namespace penstock::tabular
