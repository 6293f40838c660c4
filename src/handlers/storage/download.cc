#include "api/storage/download.h"

#include "base/text.h"
#include "catalog/remote_files.h"
#include "services/connections/authorization.h"
#include "services/files/remote_files.h"
#include "storage/transfer.h"
#include "workspace/paths.h"

namespace penstock::handlers {
namespace {

// The server controls `file.name`, so it is reduced to a single path segment.
Result<fs::path> ResolveDestination(const ConfinedDirectory& workspace,
                                    const fs::path& requested_path, bool is_directory,
                                    const RemoteEntry& file) {
  const auto existing = workspace.GetStatus(requested_path);
  if (!is_directory && !(existing && S_ISDIR(existing->st_mode))) return requested_path;
  const std::string name = ReplaceAll(file.name, "/", "_");
  if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX) {
    return MakeError(code::kInvalidInput, "The remote file name is not a valid local file name.",
                     {"Specify a name with --local-path."});
  }
  return (requested_path / name).lexically_normal();
}

}  // namespace

Result<api::DownloadResponse> HandleDownload(RequestContext& call,
                                             const api::DownloadRequest& request,
                                             const ConnectionAuthorizer& authorizer,
                                             Catalog& catalog) {
  call.context = call.context.WithTimeout(request.timeout);
  AuthorizedStorageSession session(
      TRY(authorizer.AuthorizeAgent(call, request.name, Permission::kDownload)));
  const Connection& connection = session.connection();
  const std::string& local_path = request.local_path;
  const fs::path requested_path = local_path.empty()
                                      ? fs::path("data/downloads") / connection.name
                                      : TRY(MakeWorkspaceRelative(call.workspace(), local_path));
  const ConfinedDirectory workspace = TRY(OpenWorkspace(call.workspace()));
  const RemoteEntry file = TRY(StatRemoteFile(session, request.remote_path, call.context));
  const fs::path destination = TRY(ResolveDestination(
      workspace, requested_path, local_path.empty() || local_path.ends_with('/'), file));

  StagedFile staged = TRY(workspace.StageFile(destination));
  TRY(CheckFreeSpace(staged.fd(), file.size.value_or(0)));
  TRY(session.Download(file, staged.fd(), std::nullopt, call.context));
  const uint64_t bytes = TRY(GetFileSize(staged.fd()));
  // The commit is durable, because a copy emptied by a power failure could be uploaded over the
  // source without --overwrite.
  TRY(staged.Commit());
  TRY(RecordRemoteVersion(catalog, {call.workspace().id, connection.id, file.path}, file.version));
  return api::DownloadResponse{.connection = connection.name,
                               .source_file = file.path,
                               .destination = destination,
                               .bytes = bytes};
}

}  // namespace penstock::handlers
