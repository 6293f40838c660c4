#include "api/files/write_file.h"

#include "dispatch/request_context.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::WriteFileResponse> HandleWriteFile(RequestContext& call,
                                               const api::WriteFileRequest& request) {
  const fs::path path = TRY(MakeWorkspaceRelative(call.workspace(), request.path));
  TRY(TRY(OpenWorkspace(call.workspace()))
          .WriteContents(path, request.content, /*is_durable=*/true));
  return api::WriteFileResponse{.path = path, .bytes = request.content.size()};
}

}  // namespace penstock::handlers
