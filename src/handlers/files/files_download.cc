#include "api/files/files_download.h"

#include "services/files/file_browser.h"
#include "services/files/transfers.h"

namespace penstock::handlers {

Result<api::FilesDownloadResponse> HandleFilesDownload(RequestContext& call,
                                                       const api::FileRequest& request,
                                                       Catalog& catalog) {
  const auto [directory, path] = TRY(ResolveFileLocation(call, request.path));
  TRY(directory.OpenForReading(path));
  std::string url = TRY(CreateDownloadUrl(catalog, call.caller, path));
  return api::FilesDownloadResponse{std::move(url)};
}

}  // namespace penstock::handlers
