#pragma once

#include <string_view>

// The descriptor and the paths that the broker provides in the sandbox of an engine.
namespace penstock::engine {

inline constexpr int kControlDescriptor = 3;

// The mount point of the engine's private directory, which SQL cannot list.
inline constexpr std::string_view kEngineMount = "/engine";
inline constexpr std::string_view kDatabaseFile = "workspace.duckdb";

// The mount point of stored results. The mount over /workspace/.penstock is not safe for views:
// deleting that directory on the host detaches the mount, and a shell can then create another.
inline constexpr std::string_view kResultsMount = "/results";

}  // namespace penstock::engine
