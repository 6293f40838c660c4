#pragma once

#include "api/operation.h"

namespace penstock::api {

struct WriteFileRequest {
  std::string path;
  std::string content;
};
API_SCHEMA(WriteFileRequest, FIELD(path, .required = true, .is_audit_detail = true),
           FIELD(content, .required = true, .allow_empty = true));

struct WriteFileResponse {
  std::string path;
  size_t bytes = 0;
};
API_SCHEMA(WriteFileResponse, FIELD(path), FIELD(bytes));

inline constexpr Operation<WriteFileRequest, WriteFileResponse> kWriteFile{{
    .name = "write_file",
    .tool = {.name = "write_file",
             .description = "Write or replace a workspace file, creating its parent directories.",
             .effect = ToolEffect::kDestructive,
             .sort_order = 8},
}};

}  // namespace penstock::api
