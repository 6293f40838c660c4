#pragma once

#include "api/schema.h"

namespace penstock::api {

struct FileRequest {
  std::string path;
};
API_SCHEMA(FileRequest, FIELD(path, .required = true));

struct DirectoryRequest {
  std::string path;
  std::string filter;  // A case-insensitive substring of the names to return.
  int64_t offset = 0;
};
API_SCHEMA(DirectoryRequest, FIELD(path), FIELD(filter), FIELD(offset, .min = 0, .max = INT32_MAX));

struct FileEntry {
  std::string name;
  std::string type;
  int64_t bytes = 0;
  std::string modified;
};
API_SCHEMA(FileEntry, FIELD(name), FIELD(type, .choices = "file|folder|other"), FIELD(bytes),
           FIELD(modified));

struct DirectoryResponse {
  std::vector<FileEntry> entries;
  size_t total = 0;
  size_t page_size = 0;
  std::optional<std::string> path;  // The directory that `files.list_host` listed.
};
API_SCHEMA(DirectoryResponse, FIELD(entries), FIELD(total), FIELD(page_size), FIELD(path));

}  // namespace penstock::api
