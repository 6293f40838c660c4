#pragma once

#include "api/files/types.h"
#include "api/operation.h"

namespace penstock::api {

struct FilesPreviewResponse {
  bool binary = false;
  std::string text;
  bool truncated = false;
};
API_SCHEMA(FilesPreviewResponse, FIELD(binary), FIELD(text), FIELD(truncated));

inline constexpr Operation<FileRequest, FilesPreviewResponse> kFilesPreview{
    {.name = "files.preview"}};

}  // namespace penstock::api
