#include "services/files/transfers.h"

#include "api/codec.h"
#include "base/format.h"
#include "catalog/one_time_tokens.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

// The payload of a transfer's one-time token.
struct TransferPayload {
  std::string workspace;  // The workspace's id.
  std::string path;
  bool overwrite = false;
};
API_SCHEMA(TransferPayload, FIELD(workspace), FIELD(path), FIELD(overwrite));

Result<std::string> CreateTransferUrl(Catalog& catalog, const OneTimeTokenKind& kind,
                                      const Principal& caller, const fs::path& path,
                                      bool overwrite) {
  const Json payload = api::Encode(TransferPayload{caller.workspace->id, path, overwrite});
  return Format("/api/{}/{}", kind.name,
                TRY(IssueOneTimeToken(catalog, kind, {caller.user.name, payload})));
}

Result<TransferPayload> ConsumeTransferToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                             const User& user, std::string_view token) {
  return api::Decode<TransferPayload>(TRY(ConsumeToken(catalog, kind, token, user.name)).payload);
}

}  // namespace

Result<std::string> CreateDownloadUrl(Catalog& catalog, const Principal& caller,
                                      const fs::path& path) {
  return CreateTransferUrl(catalog, kDownloadLink, caller, path, /*overwrite=*/false);
}

Result<std::string> CreateUploadUrl(Catalog& catalog, const Principal& caller, const fs::path& path,
                                    bool overwrite) {
  return CreateTransferUrl(catalog, kUploadLink, caller, path, overwrite);
}

Result<Download> OpenDownload(Catalog& catalog, const User& user, std::string_view token) {
  const TransferPayload transfer = TRY(ConsumeTransferToken(catalog, kDownloadLink, user, token));
  Fd file = TRY(TRY(OpenWorkspace(catalog, transfer.workspace)).OpenForReading(transfer.path));
  Download download{.name = fs::path(transfer.path).filename(), .file = std::move(file)};
  struct stat status{};
  if (fstat(download.file.get(), &status) != 0)
    return MakeErrnoError("Cannot read " + transfer.path);
  download.bytes = status.st_size;
  return download;
}

Result<StagedFile> StageUpload(Catalog& catalog, const User& user, std::string_view token) {
  const TransferPayload transfer = TRY(ConsumeTransferToken(catalog, kUploadLink, user, token));
  const ConfinedDirectory directory = TRY(OpenWorkspace(catalog, transfer.workspace));
  if (!transfer.overwrite) TRY(RequireUnusedPath(directory, transfer.path));
  return directory.StageFile(transfer.path);
}

Result<> RequireUnusedPath(const ConfinedDirectory& workspace, const fs::path& path) {
  if (!workspace.GetStatus(path)) return {};
  return MakeError(code::kAlreadyExists, Format("{} already exists.", path.string()),
                   {"Rename the file, or choose to replace it."});
}

}  // namespace penstock
