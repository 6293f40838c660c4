#include "results/parquet.h"

#include <gtest/gtest.h>

#include "duckdb_adapter/database.h"

namespace penstock {
namespace {

TEST(ParquetIo, ReadContinuesAfterDatabaseIsReopened) {
  ParquetIo parquet;
  const auto next_batch = parquet.Read("FROM range(1000000)").value();
  size_t rows = next_batch().value()->row_count();
  for (size_t use = 0; use < duck::kMaxUsesPerDatabase; ++use)
    ASSERT_TRUE(parquet.Read("SELECT 1"));
  while (const Batch* batch = next_batch().value()) rows += batch->row_count();
  EXPECT_EQ(rows, 1'000'000U);
}

}  // namespace
}  // namespace penstock
