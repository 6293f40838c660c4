#include "engine/client/memory_budget.h"

#include <gtest/gtest.h>

namespace penstock::engine {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kBudgetBytes = 1200 * kMebibyte;

// `busy_mebibytes` has the resident size of each engine, all of which run a query.
std::vector<uint64_t> ComputeLimits(const std::vector<uint64_t>& busy_mebibytes) {
  std::vector<EngineUsage> engines;
  for (const uint64_t size : busy_mebibytes) engines.push_back({size * kMebibyte});
  std::vector<uint64_t> limits = PlanMemory(kBudgetBytes, engines).limits;
  for (uint64_t& limit : limits) limit /= kMebibyte;
  return limits;
}

TEST(MemoryBudget, LimitsAreMaxMinFairShares) {
  EXPECT_EQ(ComputeLimits({900}), (std::vector<uint64_t>{1200}));
  EXPECT_EQ(ComputeLimits({900, 20}), (std::vector<uint64_t>{1180, 600}));
  EXPECT_EQ(ComputeLimits({900, 700, 100}), (std::vector<uint64_t>{550, 550, 400}));
  EXPECT_EQ(ComputeLimits(std::vector<uint64_t>(40, 50)), std::vector<uint64_t>(40, 64));
}

TEST(MemoryBudget, IdleEngineDoesNotReduceOtherLimits) {
  const std::vector<EngineUsage> engines = {{800 * kMebibyte}, {300 * kMebibyte, 1s}};
  const MemoryPlan plan = PlanMemory(kBudgetBytes, engines);
  EXPECT_EQ(plan.limits[0], kBudgetBytes);
  EXPECT_FALSE(plan.stop_index);
}

}  // namespace
}  // namespace penstock::engine
