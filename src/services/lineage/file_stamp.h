#pragma once

#include <string>

#include "base/confined_directory.h"

namespace penstock {

// Returns a digest of the paths, sizes and modification times of the files in `directory` that
// match the path or glob `pattern`. Returns an empty string if no file matches.
std::string ComputeFileStamp(const ConfinedDirectory& directory, const fs::path& pattern);

}  // namespace penstock
