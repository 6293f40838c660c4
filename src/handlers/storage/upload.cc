#include "api/storage/upload.h"

#include "base/format.h"
#include "base/text.h"
#include "catalog/remote_files.h"
#include "services/connections/authorization.h"
#include "storage/transfer.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::UploadResponse> HandleUpload(RequestContext& call, const api::UploadRequest& request,
                                         const ConnectionAuthorizer& authorizer, Catalog& catalog) {
  call.context = call.context.WithTimeout(request.timeout);
  const Workspace& workspace = call.workspace();
  const fs::path source = TRY(MakeWorkspaceRelative(workspace, request.local_path));
  std::string remote_path = request.remote_path;
  if (remote_path.empty() || remote_path.ends_with('/')) remote_path += source.filename();
  call.audit.detail = Format("{} -> {}", source.string(), remote_path);

  AuthorizedStorageSession session(
      TRY(authorizer.AuthorizeAgent(call, request.name, Permission::kUpload)));
  const Connection& connection = session.connection();
  const Fd file = TRY(TRY(OpenWorkspace(workspace)).OpenForReading(source));
  const uint64_t bytes = TRY(GetFileSize(file.get()));
  // Versions are keyed by the canonical remote path, which may differ from `remote_path`.
  const auto existing = session.Stat(remote_path, call.context);
  if (!existing && existing.error().code == code::kUnreachable)
    return std::unexpected(existing.error());
  ReplacePolicy replace_policy{.any_version = request.overwrite};
  if (existing) {
    replace_policy.version =
        TRY(GetRecordedRemoteVersion(catalog, {workspace.id, connection.id, existing->path}));
  }

  std::vector<std::string> warnings;
  auto upload_result =
      session.Upload(file.get(), bytes, remote_path, replace_policy, warnings, call.context);
  if (!upload_result && upload_result.error().code == code::kAlreadyExists) {
    return MakeError(
        code::kAlreadyExists,
        Format("{} {}", EscapeControlCharacters(remote_path),
               replace_policy.version.empty()
                   ? "already exists, and this workspace has not uploaded or downloaded it."
                   : "has changed since this workspace uploaded or downloaded it."),
        {"Choose another --remote-path, or add --overwrite to replace it."});
  }
  const RemoteEntry entry = TRY(std::move(upload_result));
  TRY(RecordRemoteVersion(catalog, {workspace.id, connection.id, entry.path}, entry.version));
  return api::UploadResponse{.connection = connection.name,
                             .source = source,
                             .path = entry.path,
                             .bytes = bytes,
                             .warnings = std::move(warnings)};
}

}  // namespace penstock::handlers
