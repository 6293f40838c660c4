#include "services/connections/connection_changes.h"

#include <algorithm>

#include "access/authorization.h"
#include "access/grants.h"
#include "access/workspace_ownership.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/rule_versions.h"
#include "columnar/convert.h"
#include "connector_api/url.h"
#include "connectors/registry.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_settings.h"
#include "services/connections/name_validation.h"

namespace penstock {
namespace {

constexpr size_t kMaxDisplayNameBytes = 200;

const std::vector<std::string> kEnvironments = {"development", "test", "staging", "production"};

// Validates and commits one set of changes to one connection.
class ConnectionUpdate {
 public:
  ConnectionUpdate(Catalog& catalog, SecretStore& secrets, const DataDirectory& data_directory,
                   RequestContext& call, const ConnectorSpec& spec, const Connection& original,
                   const api::ConnectionChanges& changes)
      : catalog_(catalog),
        secrets_(secrets),
        data_directory_(data_directory),
        call_(call),
        spec_(spec),
        original_(original),
        changes_(changes),
        options_(changes.options),
        updated_(original) {
    updated_.type = spec.type;  // `original.type` may be an alias.
  }

  Result<CommittedConnection> Run() {
    TRY(CheckRevision(changes_.revision.value_or(original_.revision), original_.revision));
    TRY(ApplyIdentity());
    TRY(ApplyPolicy());
    TRY(ResolveAssignments());
    TRY(ApplyUrl());
    TRY(ApplyAndValidateSettings());
    Result<> result = StoreSecrets().and_then([&] { return Commit(); });
    // Deletes the replaced secrets after a commit, or the newly stored secrets after a failure.
    DeleteSecrets(result ? original_ : updated_, result ? updated_ : original_);
    TRY(std::move(result));
    return CommittedConnection{std::move(updated_), std::move(former_workspace_ids_),
                               std::move(warnings_)};
  }

 private:
  bool IsNew() const { return original_.id.empty(); }

  Result<> CheckRevision(int64_t expected_revision, int64_t current_revision) const {
    if (expected_revision == current_revision) return {};
    return MakeError(
        "conflict",
        Format("{} was changed elsewhere: this edit is of revision {}, and the current "
               "revision is {}.",
               original_.name, expected_revision, current_revision),
        {"Nothing was saved. Review its current settings, and make the change again."});
  }

  Result<> ApplyIdentity() {
    updated_.name = changes_.name.value_or(original_.name);
    TRY(ValidateName(updated_.name, "connection"));
    call_.audit.connection = updated_.name;
    if (IsDuckdb(updated_.name))
      return MakeError(code::kInvalidInput,
                       "The name DUCKDB is reserved for the built-in connection.");
    updated_.display_name = TrimWhitespace(options_.display_name.value_or(original_.display_name));
    if (updated_.display_name.empty()) updated_.display_name = updated_.name;
    if (updated_.display_name.size() > kMaxDisplayNameBytes) {
      return MakeError(code::kLimitExceeded,
                       Format("`display_name` is {} bytes; the limit is {}.",
                              updated_.display_name.size(), kMaxDisplayNameBytes));
    }
    if (IsNew()) {
      // Names cannot contain a dot, so ids never collide with them.
      updated_.id = "conn." + GenerateRandomHex(8);
      updated_.owner = call_.caller.user.name;
      updated_.grants = GetDefaultGrants(spec_.category);
    }
    const std::string owner = options_.owner.value_or(updated_.owner);
    if (owner != updated_.owner && !call_.caller.user.is_admin) {
      return MakeError(code::kForbidden, "Only an admin may change a connection's `owner`.");
    }
    if (!TRY(FindUser(catalog_, owner))) {
      return MakeError(code::kNotFound, Format("There is no user named \"{}\".", owner),
                       {"penstock users list"});
    }
    updated_.owner = owner;
    return {};
  }

  Result<> ApplyPolicy() {
    updated_.environment = ToLower(changes_.environment.value_or(original_.environment));
    if (!ContainsString(kEnvironments, updated_.environment)) {
      return MakeError(code::kUsage, Format("`environment` must be one of {}.",
                                            JoinStrings(kEnvironments, ", ")));
    }
    updated_.enabled = options_.enabled.value_or(original_.enabled);
    updated_.rules = options_.rules.value_or(original_.rules);
    if (updated_.rules.size() > kMaxRulesBytes) {
      return MakeError(code::kLimitExceeded,
                       Format("`rules` is {} bytes; the limit is {}.", updated_.rules.size(),
                              FormatByteSize(kMaxRulesBytes)));
    }
    if (!options_.grants) return {};
    const std::vector<std::string>& requested_grants = *options_.grants;
    updated_.grants = ListGrants(spec_.category);
    for (const std::string& grant : requested_grants) {
      if (ContainsString(updated_.grants, grant)) continue;
      return MakeError(code::kUsage, Format("\"{}\" is not a grant of {}, which has: {}.", grant,
                                            spec_.type, JoinStrings(updated_.grants, ", ")));
    }
    std::erase_if(updated_.grants, [&](const std::string& grant) {
      return !ContainsString(requested_grants, grant);
    });
    return {};
  }

  Result<> SetAssignments(const std::vector<std::string>& workspace_names, bool is_assigned) {
    for (const std::string& name : workspace_names) {
      assignments_[TRY(GetOwnedWorkspace(catalog_, call_.caller, name)).id] = is_assigned;
    }
    return {};
  }

  Result<> ResolveAssignments() {
    former_workspace_ids_ = TRY(ListAssignedWorkspaceIds(catalog_, original_.id));
    if (options_.workspaces) {
      // A member cannot see other users' workspaces, so their assignments are preserved.
      for (const std::string& id : former_workspace_ids_) {
        if (GetOwnedWorkspace(catalog_, call_.caller, id)) assignments_[id] = false;
      }
      TRY(SetAssignments(*options_.workspaces, true));
    }
    TRY(SetAssignments(options_.assign, true));
    return SetAssignments(options_.unassign, false);
  }

  // Returns true if `options_` stores a password that differs from `text`.
  bool HasOtherPassword(const std::string& text) const {
    return std::ranges::any_of(std::array{"", "password"}, [&](const char* name) {
      const auto it = options_.secrets.find(name);
      if (it == options_.secrets.end() || !it->second) return false;
      const std::string password = it->second->value.value_or("");
      return !password.empty() && password != text && PercentDecode(password) != text;
    });
  }

  Result<> ApplyUrl() {
    if (options_.url.empty()) return {};
    ParsedUrl url = TRY(ParseConnectionUrl(spec_, options_.url));
    for (const char* key : {"host", "port", "database", "user"}) updated_.settings.erase(key);
    for (const auto& [key, value] : url.settings) {
      TRY(ApplySetting(spec_, key, value, updated_.settings));
    }
    warnings_ = std::move(url.warnings);
    url_had_password_ = url.had_password;
    if (url.user_or_password.empty()) return {};
    if (!HasOtherPassword(url.user_or_password)) {
      warnings_.emplace_back(kUserOrPasswordWarning);
      return {};
    }
    url_had_password_ = false;
    return ApplySetting(spec_, "user", url.user_or_password, updated_.settings);
  }

  Result<> ApplyAndValidateSettings() {
    TRY(ApplySettings(spec_, options_.settings, updated_.settings));
    TRY(ValidateSettings(call_.caller.user, data_directory_, spec_, original_.settings,
                         updated_.settings));
    if (!IsNew() && updated_.settings == original_.settings) return {};
    std::ranges::move(FindMissingPaths(spec_, original_.settings, updated_.settings),
                      std::back_inserter(warnings_));
    // Otherwise a member could change the host and receive the variable's value.
    const auto is_variable = [](const auto& entry) { return entry.second.store == kVariableStore; };
    if (!call_.caller.user.is_admin && std::ranges::any_of(original_.credentials, is_variable)) {
      return MakeError(
          code::kForbidden,
          "Only an admin may change the settings of a connection that uses a host variable.");
    }
    if (spec_.prepare == nullptr) return {};
    for (std::string& warning : TRY(spec_.prepare(
             updated_.settings, call_.context.WithTimeout(std::chrono::seconds(30))))) {
      warnings_.push_back(std::move(warning));
    }
    return {};
  }

  Result<std::string> ResolveSecretName(const std::string& input_name) const {
    std::vector<std::string> names;
    for (const Setting& setting : spec_.settings) {
      if (setting.kind == SettingKind::kSecret) names.push_back(setting.name);
    }
    if (names.empty())
      return MakeError(code::kUsage, Format("The type {} takes no secret.", spec_.type));
    if (input_name.empty()) return names.front();
    if (ContainsString(names, input_name)) return input_name;
    return MakeError(code::kUsage, Format("Unknown secret name. The secrets of {} are: {}.",
                                          spec_.type, JoinStrings(names, ", ")));
  }

  Result<> StoreSecrets() {
    for (const auto& [input_name, change] : options_.secrets) {
      const std::string name = TRY(ResolveSecretName(input_name));
      if (!change) {
        updated_.credentials.erase(name);
      } else {
        const CredentialSource source = TRY(CreateCredentialSource(name, *change));
        updated_.credentials[name] = source;
      }
    }
    if (url_had_password_) {
      const std::string name = TRY(ResolveSecretName(""));
      const bool is_missing = updated_.credentials.emplace(name, CredentialSource{}).second;
      warnings_.push_back(Format(
          "The password in the connection string was not stored.{}",
          is_missing ? Format(" Enter it with `penstock connections edit {} --secret-stdin`.",
                              updated_.name)
                     : ""));
    }
    return {};
  }

  Result<CredentialSource> CreateCredentialSource(const std::string& name,
                                                  const api::SecretChange& change) {
    if (change.variable) {
      if (change.variable->empty()) return MakeError(code::kUsage, "`variable` must not be empty.");
      CredentialSource source{std::string(kVariableStore), *change.variable};
      const auto previous = original_.credentials.find(name);
      if (!call_.caller.user.is_admin &&
          (previous == original_.credentials.end() || previous->second != source)) {
        return MakeError(code::kForbidden,
                         "Only an admin may use the host's environment variables.");
      }
      if (!IsAlphanumeric(source.reference, "_")) {
        return MakeError(code::kUsage,
                         "`variable` must be an environment variable's name (letters, digits and "
                         "_), not its value.");
      }
      return source;
    }
    const std::string& store = change.store;
    if (!store.empty() && store != kKeyringStore && store != kFileStore) {
      return MakeError(code::kUsage, "The secret store must be keyring or file.");
    }
    const std::string value = change.value ? *change.value : TRY(ReadCurrentSecret(name));
    if (value.empty() || value.size() > kMaxSecretBytes || value.contains('\0') || !IsUtf8(value)) {
      return MakeError(
          code::kInvalidInput,
          Format("A secret must be non-empty UTF-8 text without NUL bytes, and at most {}.",
                 FormatByteSize(kMaxSecretBytes)));
    }
    // A replacement for a file-store secret stays in the file store, which unattended jobs require.
    const auto previous = original_.credentials.find(name);
    const bool use_file_store = store.empty() && previous != original_.credentials.end() &&
                                previous->second.store == kFileStore;
    auto source = secrets_.AddSecret(use_file_store ? kFileStore : store,
                                     "Penstock: " + updated_.name, value);
    if (source && store.empty() && !use_file_store && source->store == kFileStore) {
      warnings_.push_back(
          Format("No OS keyring is available, so the secret is in an owner-only file under {}.",
                 data_directory_.GetSecretDirectory().string()));
    }
    return source;
  }

  Result<std::string> ReadCurrentSecret(const std::string& name) const {
    const auto previous = original_.credentials.find(name);
    const CredentialSource source =
        previous == original_.credentials.end() ? CredentialSource{} : previous->second;
    if (source.store == kVariableStore && !call_.caller.user.is_admin) {
      return MakeError(code::kForbidden, "Only an admin may copy a host variable's value.");
    }
    auto secret = secrets_.GetSecret(source);
    if (secret) return secret;
    return MakeError(code::kCredentialMissing,
                     Format("The {} cannot be moved: {}.", name, secret.error().message));
  }

  Result<> Commit() {
    return catalog_.RunTransaction([&]() -> Result<> {
      const auto current = TRY(FindConnection(catalog_, updated_.id));
      if (!IsNew() && !current) {
        return MakeError("conflict", Format("{} was removed during this edit.", original_.name));
      }
      if (current) TRY(CheckRevision(original_.revision, current->revision));
      if (const auto same_name_connection = TRY(FindConnection(catalog_, updated_.name));
          same_name_connection && same_name_connection->id != updated_.id) {
        return MakeError(
            code::kAlreadyExists,
            Format("A connection named {} exists already.", same_name_connection->name),
            {"Choose another name, or change it with `penstock connections edit`."});
      }
      TRY(SaveConnection(catalog_, updated_));
      for (const auto& [workspace_id, is_assigned] : assignments_) {
        TRY(SetAssignment(catalog_, updated_.id, workspace_id, is_assigned));
      }
      // Deleting an assignment increments the revision too.
      const auto saved_connection = TRY(FindConnection(catalog_, updated_.id));
      updated_.revision = saved_connection.value().revision;
      if (updated_.rules == original_.rules) return {};
      const Principal& caller = call_.caller;
      return AddRuleVersion(catalog_, updated_.id,
                            {.saved_at = GetUnixMillis(),
                             .user = caller.user.name,
                             .workspace = caller.workspace ? caller.workspace->name : "",
                             .rules = updated_.rules});
    });
  }

  void DeleteSecrets(const Connection& discarded, const Connection& retained) {
    for (const auto& entry : discarded.credentials) {
      if (std::ranges::contains(retained.credentials, entry)) continue;
      if (const auto remove_result = secrets_.RemoveSecret(entry.second); !remove_result) {
        warnings_.push_back("The old secret was not deleted. " + remove_result.error().message);
      }
    }
  }

  Catalog& catalog_;
  SecretStore& secrets_;
  const DataDirectory& data_directory_;
  RequestContext& call_;
  const ConnectorSpec& spec_;
  const Connection& original_;
  const api::ConnectionChanges& changes_;
  const api::ConnectionOptions& options_;
  Connection updated_;
  std::vector<std::string> former_workspace_ids_;
  std::map<std::string, bool> assignments_;  // Keyed by workspace id.
  bool url_had_password_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<CommittedConnection> CommitConnectionChanges(Catalog& catalog, SecretStore& secrets,
                                                    const DataDirectory& data_directory,
                                                    RequestContext& call,
                                                    const Connection& original,
                                                    const api::ConnectionChanges& changes) {
  const ConnectorSpec& spec = *TRY(FindConnector(original.type));
  return ConnectionUpdate(catalog, secrets, data_directory, call, spec, original, changes).Run();
}

}  // namespace penstock
