#pragma once

#include "access/principal.h"
#include "base/confined_directory.h"

namespace penstock {

// File contents are not sent in envelopes. `files.download` and `files.upload` authorize and audit
// the call and return a one-time URL. The console server passes that URL's token to OpenDownload or
// StageUpload.

inline constexpr uint64_t kMaxUploadBytes = uint64_t{4} << 30;

struct Download {
  std::string name;
  Fd file;
  uint64_t bytes = 0;
};

// `path` is relative to the workspace of `caller`.
Result<std::string> CreateDownloadUrl(Catalog& catalog, const Principal& caller,
                                      const fs::path& path);
Result<std::string> CreateUploadUrl(Catalog& catalog, const Principal& caller, const fs::path& path,
                                    bool overwrite);

Result<Download> OpenDownload(Catalog& catalog, const User& user, std::string_view token);
Result<StagedFile> StageUpload(Catalog& catalog, const User& user, std::string_view token);

// Fails with `already_exists` if the workspace has anything at `path`.
Result<> RequireUnusedPath(const ConfinedDirectory& workspace, const fs::path& path);

}  // namespace penstock
