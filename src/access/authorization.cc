#include "access/authorization.h"

#include <array>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// Settings that affect how a source is read, but not which source it is or the login identity.
constexpr auto kTuningSettings = std::to_array<std::string_view>(
    {"addressing", "api_version", "collation", "connect_timeout", "direct_upload",
     "max_concurrency", "maximum_bytes_billed", "server_time_limit", "time_zone", "warehouse"});

StringMap GetSourceSettings(const Connection& connection, const ConnectorSpec& spec) {
  StringMap settings = connection.settings;
  for (const Setting& setting : spec.settings)
    settings.emplace(setting.name, setting.default_value);
  std::erase_if(settings, [](const auto& setting) {
    return std::ranges::contains(kTuningSettings, setting.first);
  });
  return settings;
}

Result<std::shared_ptr<const Connection>> ReauthorizeOwner(
    Catalog& catalog, const User& user, const Connection& authorized_connection) {
  auto connection = TRY(FindConnection(catalog, authorized_connection.id));
  if (!connection) {
    return MakeError(code::kUnknownConnection,
                     Format("Connection {} was removed.", authorized_connection.name));
  }
  if (connection->owner != user.name &&
      !TRY(FindUser(catalog, user.name)).value_or(User()).is_admin) {
    return MakeError(code::kNotOwner, Format("Connection {} is owned by user {}.", connection->name,
                                             connection->owner));
  }
  return std::make_shared<const Connection>(*std::move(connection));
}

}  // namespace

bool IsDuckdb(std::string_view name_or_id) { return EqualsIgnoringCase(name_or_id, kDuckdbName); }

Result<> CheckUsableByAgents(const Connection& connection) {
  if (!connection.enabled) {
    return MakeError(code::kDisabled, Format("Connection {} is disabled.", connection.name),
                     {Format("Ask the user to enable it in the console, or with `penstock "
                             "connections enable {}`.",
                             connection.name)});
  }
  if (connection.environment == "production") {
    return MakeError(
        code::kBlockedProduction,
        Format("Connection {} has environment `production`, which is blocked for agents.",
               connection.name),
        {"Ask the user for a connection to a replica, or for an export of the data."});
  }
  return {};
}

Result<> CheckGrants(const Connection& connection, Category category, Permission permission) {
  if (permission == Permission::kTest) return {};
  const auto describe_capabilities = [&] {
    return "Available capabilities: " +
           JoinStrings(ListCapabilities(category, connection.grants), ", ");
  };
  const std::vector<std::string_view> required_grants = GetRequiredGrants(category, permission);
  if (required_grants.empty()) {
    return MakeError(code::kCapabilityDenied,
                     Format("Connection {} is of type {}, which does not support `{}`.",
                            connection.name, connection.type, GetCapabilityName(permission)),
                     {describe_capabilities()});
  }
  for (const std::string_view grant : required_grants) {
    if (ContainsString(connection.grants, grant)) continue;
    return MakeError(
        code::kCapabilityDenied,
        Format("Connection {} lacks the grant `{}`, which {} requires.", connection.name, grant,
               grant == "list" ? "listing its files"
                               : Format("this `{}`", GetCapabilityName(permission))),
        {describe_capabilities(), Format("Ask the user to grant `{}`.", grant)});
  }
  return {};
}

Result<std::shared_ptr<const Connection>> ReauthorizeUse(Catalog& catalog, const Principal& caller,
                                                         const ConnectionUse& use) {
  if (!caller.workspace) return ReauthorizeOwner(catalog, caller.user, *use.connection);
  const std::string& workspace_id = caller.workspace->id;
  std::shared_ptr<const Connection> connection = use.connection;
  if (!TRY(IsAssignedAtRevision(catalog, workspace_id, connection->id, connection->revision))) {
    auto updated_connection = TRY(FindAssignedConnection(catalog, workspace_id, connection->id));
    if (!updated_connection)
      return MakeUnknownConnectionError(catalog, workspace_id, connection->name);
    connection = std::make_shared<const Connection>(*std::move(updated_connection));
  }
  TRY(CheckUsableByAgents(*connection));
  TRY(CheckGrants(*connection, use.spec->category, use.permission));
  return connection;
}

Result<> CheckSameSource(const ConnectionUse& use, const Connection& current_connection) {
  const Connection& authorized_connection = *use.connection;
  if (authorized_connection.revision == current_connection.revision) return {};
  if (GetSourceSettings(authorized_connection, *use.spec) !=
      GetSourceSettings(current_connection, *use.spec)) {
    return MakeError(code::kCancelled, Format("The settings of connection {} were changed.",
                                              current_connection.name));
  }
  for (const auto& [name, source] : authorized_connection.credentials) {
    if (current_connection.credentials.contains(name)) continue;
    return MakeError(
        code::kCredentialMissing,
        Format("The secret `{}` of connection {} was deleted.", name, current_connection.name));
  }
  return {};
}

std::unexpected<Error> MakeUnknownConnectionError(Catalog& catalog, std::string_view workspace_id,
                                                  std::string_view name) {
  std::vector<std::string> names = {std::string(kDuckdbName)};
  for (const Connection& connection :
       ListAssignedConnections(catalog, workspace_id).value_or(std::vector<Connection>())) {
    names.push_back(connection.name);
  }
  std::vector<std::string> actions;
  for (const std::string& similar_name : FindSimilarNames(name, names)) {
    actions.push_back(Format("Did you mean {}?", similar_name));
  }
  actions.emplace_back("`connection list` shows this workspace's connections.");
  return MakeError(code::kUnknownConnection,
                   Format("This workspace has no connection named \"{}\".", name),
                   std::move(actions));
}

}  // namespace penstock
