#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/context.h"

// Divides one memory budget among the engines of all workspaces.
namespace penstock::engine {

inline constexpr uint64_t kMebibyte = 1 << 20;

// Returns PENSTOCK_ENGINE_MEMORY_MB in bytes, or by default half of the machine or cgroup memory.
uint64_t GetMemoryBudget();

struct EngineUsage {
  uint64_t resident_bytes = 0;
  std::optional<Clock::duration> idle_time;  // Unset while the engine runs a query.
};

// Indexes refer to the `engines` parameter of `PlanMemory`.
struct MemoryPlan {
  std::vector<uint64_t> limits;      // DuckDB's memory_limit for each engine, in bytes.
  std::optional<size_t> stop_index;  // An idle engine to stop, to free its memory.
  std::optional<size_t> kill_index;  // The largest engine, if usage exceeds the hard limit.
};

// Each engine's limit is its max-min fair share: all of `budget_bytes` that the other busy engines
// do not use, and at least an equal part.
MemoryPlan PlanMemory(uint64_t budget_bytes, std::span<const EngineUsage> engines);

}  // namespace penstock::engine
