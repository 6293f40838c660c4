#include "api/files/files_list_host.h"

#include "base/process.h"
#include "services/files/file_browser.h"

namespace penstock::handlers {

Result<api::DirectoryResponse> HandleFilesListHost(RequestContext& /*call*/,
                                                   const api::DirectoryRequest& request) {
  fs::path path = request.path;
  if (!path.is_absolute()) path = GetEnvironmentVariable("HOME").value_or("/");
  std::error_code error;
  path = fs::weakly_canonical(path, error);
  if (error) return MakeError(code::kIoFailed, "Cannot open the directory: " + error.message());
  while (path.has_relative_path() && !fs::is_directory(path, error)) path = path.parent_path();

  std::vector<DirectoryEntry> entries = TRY(TRY(ConfinedDirectory::Open(path)).ListEntries(""));
  for (DirectoryEntry& entry : entries) {
    if (S_ISLNK(entry.status.st_mode)) stat((path / entry.name).c_str(), &entry.status);
  }
  api::DirectoryResponse response = BuildDirectoryPage(std::move(entries), request);
  response.path = path.string();
  return response;
}

}  // namespace penstock::handlers
