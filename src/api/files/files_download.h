#pragma once

#include "api/files/types.h"
#include "api/operation.h"

namespace penstock::api {

struct FilesDownloadResponse {
  std::string url;  // A one-time URL for a GET request.
};
API_SCHEMA(FilesDownloadResponse, FIELD(url));

inline constexpr Operation<FileRequest, FilesDownloadResponse> kFilesDownload{
    {.name = "files.download"}};

}  // namespace penstock::api
