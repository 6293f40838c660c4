#include "services/connections/connection_editor.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_changes.h"
#include "services/connections/connection_info.h"
#include "services/connections/guide_writer.h"

namespace penstock {

namespace {

// Returns field names without values, because a value may be a misplaced secret.
std::vector<std::string> ListChangedFields(const Connection& original, const Connection& updated) {
  StringMap changed_settings;
  std::ranges::set_symmetric_difference(original.settings, updated.settings,
                                        std::inserter(changed_settings, changed_settings.end()));
  std::vector<std::string> fields;
  for (const auto& [key, value] : changed_settings) fields.push_back(key);
  if (original.name != updated.name) fields.emplace_back("name");
  if (original.owner != updated.owner) fields.emplace_back("owner");
  if (original.credentials != updated.credentials) fields.emplace_back("secrets");
  if (original.rules != updated.rules) fields.emplace_back("rules");
  return fields;
}

std::vector<std::string> ListNextActions(const api::ConnectionSummary& connection, bool is_new) {
  std::vector<std::string> actions;
  if (connection.status != "available" && connection.enabled) actions.push_back(connection.fix);
  if (!is_new) return actions;
  actions.push_back("penstock connections test " + connection.name);
  if (connection.workspaces.empty()) {
    actions.push_back(Format("penstock connections assign {} WORKSPACE", connection.name));
  }
  return actions;
}

}  // namespace

Result<std::vector<std::string>> ConnectionEditor::UpdateConnection(
    RequestContext& call, Connection& connection, const api::ConnectionChanges& changes) {
  CommittedConnection committed =
      TRY(CommitConnectionChanges(catalog_, secrets_, data_directory_, call, connection, changes));
  std::ranges::move(guide_writer_.SyncConnection(committed.connection.id, connection.name,
                                                 committed.former_workspace_ids),
                    std::back_inserter(committed.warnings));
  connection = std::move(committed.connection);
  return std::move(committed.warnings);
}

Result<api::ConnectionChangeResponse> ConnectionEditor::ApplyChanges(
    RequestContext& call, Connection connection, const api::ConnectionChanges& changes,
    std::string_view action) {
  const Connection original = connection;
  const bool is_new = original.id.empty();
  api::ConnectionChangeResponse response{.warnings =
                                             TRY(UpdateConnection(call, connection, changes))};
  response.message = Format("{} {}.", action, connection.name);
  response.connection = TRY(DescribeConnection(catalog_, secrets_, call.caller, connection));
  const api::ConnectionSummary& summary = response.connection.summary;
  response.next_actions = ListNextActions(summary, is_new);
  // The audit record has the connection's access policy, and omits its setting values.
  call.audit.detail = Format("environment={} enabled={} grants={} workspaces={}",
                             summary.environment, summary.enabled, JoinStrings(summary.grants, ","),
                             JoinStrings(summary.workspaces, ","));
  if (!is_new) {
    call.audit.detail += " changed=" + JoinStrings(ListChangedFields(original, connection), ",");
  }
  return response;
}

Result<std::vector<std::string>> ConnectionEditor::RemoveConnection(const Connection& connection) {
  const auto workspace_ids = TRY(ListAssignedWorkspaceIds(catalog_, connection.id));
  TRY(catalog_.RunTransaction([&] { return DeleteConnection(catalog_, connection.id); }));
  search_index_.RemoveConnection(connection.id);
  guide_writer_.SyncConnection(connection.id, connection.name, workspace_ids);
  std::vector<std::string> warnings;
  for (const auto& [name, source] : connection.credentials) {
    if (const auto remove_result = secrets_.RemoveSecret(source); !remove_result) {
      warnings.push_back(Format("The {} was not deleted. {}", name, remove_result.error().message));
    }
  }
  return warnings;
}

}  // namespace penstock
