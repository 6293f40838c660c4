#include "api/files/files_list.h"

#include "services/files/file_browser.h"

namespace penstock::handlers {

Result<api::DirectoryResponse> HandleFilesList(RequestContext& call,
                                               const api::DirectoryRequest& request) {
  const auto [directory, path] = TRY(ResolveFileLocation(call, request.path));
  std::vector<DirectoryEntry> entries = TRY(directory.ListEntries(path));
  for (auto& [name, status] : entries) {
    if (S_ISLNK(status.st_mode)) status = directory.GetStatus(path / name).value_or(status);
  }
  return BuildDirectoryPage(std::move(entries), request);
}

}  // namespace penstock::handlers
