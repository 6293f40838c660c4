#pragma once

#include <array>
#include <optional>

#include "workspace/state.h"

// On the host, a workspace's .penstock/ contains only symbolic links into its state directory, for
// use by other programs. The broker reads the state directory directly, and a sandbox has it
// mounted over .penstock/.
namespace penstock {

struct LinkedDirectory {
  std::string_view name;
  bool is_created_on_demand = false;
};

inline constexpr auto kLinkedDirectories =
    std::to_array<LinkedDirectory>({{kResultsDirectory},
                                    {kStagingDirectory},
                                    {kCacheDirectory},
                                    {"fetched"},
                                    {"jobs"},
                                    {.name = kEngineDirectory, .is_created_on_demand = true},
                                    {.name = kQuarantineDirectory, .is_created_on_demand = true}});

// Makes git ignore everything in `directory`.
Result<> WriteGitignore(const ConfinedDirectory& directory);

// Creates .penstock/ and a link to each existing linked directory, and claims `workspace.path`. A
// conflicting file or directory is renamed to <name>.untrusted-<suffix>, and is never read.
Result<> RestoreStateLinks(const Workspace& workspace);

// Returns the names in the host's .penstock/ that `RestoreStateLinks` did not create.
Result<std::vector<std::string>> ListUntrustedEntries(const Workspace& workspace);

// Returns the state directory, in any data directory, that has claimed `workspace_directory`. The
// claim is a file in .penstock/, or an extended attribute that survives that file's deletion. An
// agent can forge both, so use the result only to reject a registration.
std::optional<fs::path> FindStateClaim(const fs::path& workspace_directory);

void RemoveClaimAttribute(const fs::path& workspace_directory);

}  // namespace penstock
