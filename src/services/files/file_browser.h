#pragma once

#include "api/files/types.h"
#include "base/confined_directory.h"
#include "dispatch/request_context.h"

namespace penstock {

struct FileLocation {
  ConfinedDirectory directory;
  fs::path path;  // Relative to `directory`.
};

// Resolves `path` in the caller's workspace, and records it as the call's audit detail.
Result<FileLocation> ResolveFileLocation(RequestContext& call, std::string_view path);

// Returns one page of the `entries` that match `request.filter`, with directories first and
// dotfiles last.
api::DirectoryResponse BuildDirectoryPage(std::vector<DirectoryEntry> entries,
                                          const api::DirectoryRequest& request);

}  // namespace penstock
