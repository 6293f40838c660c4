#include "api/files/files_preview.h"

#include "base/text.h"
#include "services/files/file_browser.h"

namespace penstock::handlers {

Result<api::FilesPreviewResponse> HandleFilesPreview(RequestContext& call,
                                                     const api::FileRequest& request) {
  constexpr size_t kPreviewBytes = 64 << 10;
  const auto [directory, path] = TRY(ResolveFileLocation(call, request.path));
  const Fd file = TRY(directory.OpenForReading(path));
  std::string head(kPreviewBytes + 1, '\0');
  const ssize_t byte_count = read(file.get(), head.data(), head.size());
  if (byte_count < 0) return MakeErrnoError("Cannot read " + path.string());
  head.resize(byte_count);
  const bool is_binary = head.contains('\0');
  return api::FilesPreviewResponse{
      .binary = is_binary,
      .text = std::string(is_binary ? "" : TruncateUtf8(head, kPreviewBytes)),
      .truncated = head.size() > kPreviewBytes};
}

}  // namespace penstock::handlers
