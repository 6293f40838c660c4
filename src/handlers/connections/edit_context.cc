#include "api/connections/edit_context.h"

#include "base/format.h"
#include "columnar/convert.h"
#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/connections/connection_changes.h"
#include "services/connections/connection_editor.h"
#include "workspace/paths.h"

namespace penstock::handlers {

// Rules are stored in the catalog, so the connection does not have to be available.
Result<api::EditContextResponse> HandleEditContext(RequestContext& call,
                                                   const api::EditContextRequest& request,
                                                   Catalog& catalog,
                                                   const ConnectionAuthorizer& authorizer,
                                                   ConnectionEditor& editor) {
  call.audit = {.connection = request.name, .detail = request.file};
  const Workspace& workspace = call.workspace();
  auto connection = TRY(FindAssignedConnection(catalog, workspace.id, request.name));
  if (IsDuckdb(request.name)) {
    return MakeError(code::kCapabilityDenied, "DUCKDB has no connection rules to edit.");
  }
  if (!connection) {
    // The authorizer returns the error for an unknown name. It succeeds only if the connection was
    // assigned concurrently.
    connection = TRY(authorizer.AuthorizeAgent(call, request.name, Permission::kTest)).connection();
  }
  if (connection->owner != call.caller.user.name) {
    return MakeError(code::kNotOwner,
                     Format("Connection {} is owned by {}, but this workspace is owned by {}.",
                            connection->name, connection->owner, call.caller.user.name),
                     {"Ask its owner, or an admin, to edit the rules in the console."});
  }
  const fs::path path = TRY(MakeWorkspaceRelative(workspace, request.file));
  const std::string rules = TRY(TRY(OpenWorkspace(workspace)).ReadContents(path, kMaxRulesBytes));
  if (!IsUtf8(rules))
    return MakeError(code::kInvalidInput, Format("{} is not UTF-8 text.", request.file));
  TRY(editor.UpdateConnection(call, *connection, {.options = {.rules = rules}}));
  return api::EditContextResponse{
      .connection = connection->name,
      .message = Format("Replaced the rules of {}.", connection->name),
      .rules_path =
          GetPathForCaller(call.caller, GetConnectionDirectory(connection->name) / "RULES.md")};
}

}  // namespace penstock::handlers
