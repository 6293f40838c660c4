#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/handle.h"

// File functions for paths that Penstock or the operator controls. Paths in a workspace must use
// `ConfinedDirectory`.
namespace penstock {

namespace fs = std::filesystem;

// O_CLOEXEC is added to `flags`.
Result<Fd> OpenFile(const fs::path& path, int flags, mode_t mode = 0600);

// Reads until EOF. Input over `max_bytes` fails with `limit_exceeded`. Errors name `description`.
Result<std::string> ReadAll(int fd, size_t max_bytes, std::string_view description);
Result<std::string> ReadFile(const fs::path& path, size_t max_bytes = 64 << 20);

Result<> WriteAll(int fd, std::string_view bytes);

// Returns a memfd that contains `bytes`, positioned at offset 0, for passing to another process.
Result<Fd> CreateMemoryFile(std::string_view bytes);

// Replaces the file atomically and durably, with mode 0600.
Result<> WritePrivateFile(const fs::path& path, std::string_view bytes);

// Creates the directory with mode 0700, and any missing parents with the default mode.
Result<> CreatePrivateDirectory(const fs::path& path);

// Calls fsync on a file or a directory.
Result<> SyncPath(const fs::path& path);

// Returns true if `path` equals `directory` or is below it. The comparison is lexical.
bool IsPathWithin(const fs::path& path, const fs::path& directory);

}  // namespace penstock
