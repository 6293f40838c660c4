#include "dispatch/request_context.h"

#include "base/data_directory.h"

namespace penstock {

std::string GetPathForCaller(const Principal& caller, const fs::path& relative) {
  return (caller.uses_sandbox_paths ? fs::path(kSandboxWorkspace) : caller.workspace->path) /
         relative;
}

}  // namespace penstock
