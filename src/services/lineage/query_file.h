#pragma once

#include "base/confined_directory.h"

namespace penstock {

// Checks the extension of `path`, ignoring case.
bool IsQueryFile(const fs::path& path);

// Returns the text of the query file at `path`, without a byte order mark.
Result<std::string> ReadQueryFile(const ConfinedDirectory& workspace, const fs::path& path);

}  // namespace penstock
