#include "engine/client/memory_budget.h"

#include <algorithm>

#include "base/files.h"
#include "base/process.h"
#include "base/sanitizer.h"
#include "base/text.h"

namespace penstock::engine {
namespace {

// DuckDB fails even small queries with a lower `memory_limit`.
constexpr uint64_t kMinLimitBytes = 64 * kMebibyte;
// Allowances for memory that DuckDB's `memory_limit` does not count: in total, and per engine.
constexpr uint64_t kSharedOverheadBytes = 256 * kMebibyte;
constexpr uint64_t kEngineOverheadBytes = 32 * kMebibyte;
// An engine smaller than `kMinLimitBytes` is stopped only after this idle time, so that a series of
// small queries does not restart it.
constexpr auto kMinIdleTime = std::chrono::seconds(10);

uint64_t ComputeFairShare(uint64_t budget_bytes, std::span<const EngineUsage> engines,
                          const EngineUsage& engine) {
  std::vector<uint64_t> competing_bytes;
  for (const EngineUsage& other : engines) {
    if (&other != &engine && !other.idle_time) competing_bytes.push_back(other.resident_bytes);
  }
  std::ranges::sort(competing_bytes);
  uint64_t remaining_bytes = budget_bytes;
  size_t share_count = competing_bytes.size() + 1;
  for (const uint64_t bytes : competing_bytes) {
    if (bytes >= remaining_bytes / share_count) break;
    remaining_bytes -= bytes;
    --share_count;
  }
  return std::max(remaining_bytes / share_count, std::min(budget_bytes, kMinLimitBytes));
}

template <class Predicate>
std::optional<size_t> FindLargestEngine(std::span<const EngineUsage> engines,
                                        Predicate is_candidate) {
  std::optional<size_t> largest_index;
  for (size_t index = 0; index < engines.size(); ++index) {
    if (is_candidate(engines[index]) &&
        (!largest_index ||
         engines[index].resident_bytes > engines[*largest_index].resident_bytes)) {
      largest_index = index;
    }
  }
  return largest_index;
}

}  // namespace

uint64_t GetMemoryBudget() {
  const auto configured_mebibytes =
      ParseNumber<uint32_t>(GetEnvironmentVariable("PENSTOCK_ENGINE_MEMORY_MB").value_or(""));
  if (configured_mebibytes) return *configured_mebibytes * kMebibyte;
  const uint64_t machine_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::string cgroup_limit = ReadFile("/sys/fs/cgroup/memory.max").value_or("");
  return std::min(machine_bytes,
                  ParseNumber<uint64_t>(TrimWhitespace(cgroup_limit)).value_or(machine_bytes)) /
         2;
}

MemoryPlan PlanMemory(uint64_t budget_bytes, std::span<const EngineUsage> engines) {
  MemoryPlan plan;
  uint64_t total_bytes = 0;
  for (const EngineUsage& engine : engines) {
    total_bytes += engine.resident_bytes;
    plan.limits.push_back(ComputeFairShare(budget_bytes, engines, engine));
  }
  // A sanitizer's shadow memory counts as resident, so sanitized builds stop no engine.
  if (total_bytes <= budget_bytes || kSanitized) return plan;
  const uint64_t max_total_bytes = budget_bytes + budget_bytes / 2 + kSharedOverheadBytes +
                                   kEngineOverheadBytes * engines.size();
  const bool exceeds_hard_limit = total_bytes > max_total_bytes;
  if (engines.size() > 1) {
    plan.stop_index = FindLargestEngine(engines, [&](const EngineUsage& engine) {
      return engine.idle_time &&
             (engine.resident_bytes > kMinLimitBytes || *engine.idle_time > kMinIdleTime);
    });
  }
  if (exceeds_hard_limit && !plan.stop_index) {
    plan.kill_index =
        FindLargestEngine(engines, [](const EngineUsage& /*engine*/) { return true; });
  }
  return plan;
}

}  // namespace penstock::engine
