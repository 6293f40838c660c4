#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "connector_api/storage.h"

// Converts a storage connection's query file to the SQL that reads the downloaded files.
namespace penstock {

struct FileQuery {
  std::string path;               // A path or glob pattern for `FindRemoteFiles`.
  std::string format;             // If empty, it is inferred from the extension.
  Json options = Json::object();  // The reader's options, including `sheet`.
};

// Glob characters in the values of `params` are escaped in `path`.
Result<FileQuery> ParseFileQuery(const Json& operation, const Json& params);

struct ReadPlan {
  std::vector<std::string> local_paths;  // The download path of each file, under `directory`.
  std::string sql;
};

Result<ReadPlan> BuildReadPlan(const FileQuery& query, const std::vector<RemoteEntry>& files,
                               const fs::path& directory);

}  // namespace penstock
