#pragma once

#include "api/operation.h"

namespace penstock::api {

struct ReadFileRequest {
  std::string path;
  int64_t offset = 0;
  int64_t limit = 2000;
};
API_SCHEMA(ReadFileRequest, FIELD(path, .required = true, .is_audit_detail = true),
           FIELD(offset, .help = "Lines to skip.", .min = 0),
           FIELD(limit, .help = "Lines to read; default 2000.", .min = 1));

struct ReadFileResponse {
  std::string path;
  std::string content;
  int64_t offset = 0;
  int64_t lines = 0;
  bool truncated = false;
  std::optional<int64_t> next_offset;
  std::vector<std::string> warnings;
};
API_SCHEMA(ReadFileResponse, FIELD(path), FIELD(content), FIELD(offset), FIELD(lines),
           FIELD(truncated), FIELD(next_offset), FIELD(warnings, .omit_empty = true));

inline constexpr Operation<ReadFileRequest, ReadFileResponse> kReadFile{{
    .name = "read_file",
    .tool = {.name = "read_file",
             .description =
                 "Read a workspace text file, one page at a time. Continue from next_offset.",
             .sort_order = 7},
}};

}  // namespace penstock::api
