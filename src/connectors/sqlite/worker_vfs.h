#pragma once

#include "base/files.h"

namespace penstock::connectors::sqlite {

// Replaces SQLite's default file system with one that gets the database at `path`, its auxiliary
// files and its temporary files from the broker. Only the first call has an effect.
void InstallWorkerVfs(const fs::path& path);

}  // namespace penstock::connectors::sqlite
