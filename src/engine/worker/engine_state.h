#pragma once

#include "base/files.h"
#include "engine/worker/views.h"
#include "engine/worker/write_lock_set.h"

namespace penstock::engine {

// The state shared by all requests to one engine.
struct EngineState {
  duck::Database database;
  fs::path host_workspace;  // The workspace's path outside the sandbox.
  RelationViews views;
  WriteLockSet write_locks;
};

// Opens `engine_state.database` with the `memory_limit` `memory_bytes`, a decimal number. Registers
// the readers, restricts file access to the workspace and stored results, and locks the settings.
Result<> InitializeDatabase(EngineState& engine_state, const std::string& memory_bytes);

}  // namespace penstock::engine
