#include "api/files/files_upload.h"

#include "base/format.h"
#include "base/text.h"
#include "services/files/file_browser.h"
#include "services/files/transfers.h"

namespace penstock::handlers {

Result<api::FilesUploadResponse> HandleFilesUpload(RequestContext& call,
                                                   const api::FilesUploadRequest& request,
                                                   Catalog& catalog) {
  const std::string& name = request.name;
  if (name.contains('/') || name == "." || name == ".." || name != EscapeControlCharacters(name)) {
    return MakeError(code::kInvalidInput,
                     "`name` must be a file name without a slash or a control character.");
  }
  if (request.bytes > kMaxUploadBytes) {
    return MakeError(code::kLimitExceeded,
                     Format("`bytes` is {}; the upload limit is {}.", request.bytes,
                            FormatByteSize(kMaxUploadBytes)),
                     {"Copy the file into the workspace directory on the host."});
  }
  const auto [directory, path] = TRY(ResolveFileLocation(call, "data/uploads/" + name));
  if (!request.overwrite) TRY(RequireUnusedPath(directory, path));
  std::string url = TRY(CreateUploadUrl(catalog, call.caller, path, request.overwrite));
  return api::FilesUploadResponse{.path = path, .url = std::move(url)};
}

}  // namespace penstock::handlers
