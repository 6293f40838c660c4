#pragma once

#include "catalog/catalog.h"

namespace penstock {

struct RemoteFileKey {
  std::string_view workspace_id;
  std::string_view connection_id;
  std::string_view path;
};

// Returns the version of `file` that the workspace last uploaded or downloaded, or an empty string.
Result<std::string> GetRecordedRemoteVersion(Catalog& catalog, const RemoteFileKey& file);
Result<> RecordRemoteVersion(Catalog& catalog, const RemoteFileKey& file, std::string_view version);

}  // namespace penstock
