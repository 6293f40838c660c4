#pragma once

#include "api/operation.h"

namespace penstock::api {

struct FilesUploadRequest {
  std::string name;  // The file's name within data/uploads/.
  uint64_t bytes = 0;
  bool overwrite = false;
};
API_SCHEMA(FilesUploadRequest, FIELD(name, .required = true), FIELD(bytes), FIELD(overwrite));

struct FilesUploadResponse {
  std::string path;
  std::string url;  // A one-time URL for a PUT request.
};
API_SCHEMA(FilesUploadResponse, FIELD(path), FIELD(url));

inline constexpr Operation<FilesUploadRequest, FilesUploadResponse> kFilesUpload{
    {.name = "files.upload"}};

}  // namespace penstock::api
