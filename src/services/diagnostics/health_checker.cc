#include "services/diagnostics/health_checker.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "results/store.h"
#include "sandbox/sandbox.h"
#include "secrets/secret_store.h"
#include "services/connections/authorization.h"
#include "services/jobs/job_scheduler.h"
#include "workspace/paths.h"
#include "workspace/state_links.h"

namespace penstock {
namespace {

struct HealthReport {
  std::vector<api::HealthCheckInfo> checks;

  // A failed check is reported as a warning if `is_required` is false.
  void AddCheck(std::string name, const Result<>& result, std::string success_message,
                bool is_required = true) {
    if (result) {
      checks.push_back(
          {.check = std::move(name), .status = "ok", .message = std::move(success_message)});
    } else {
      checks.push_back({.check = std::move(name),
                        .status = is_required ? "failed" : "warning",
                        .message = result.error().message,
                        .fix = JoinStrings(result.error().next_actions, " ")});
    }
  }

  // Adds nothing if `result` is a success.
  void AddWarning(std::string name, const Result<>& result) {
    if (!result) AddCheck(std::move(name), result, "", /*is_required=*/false);
  }
};

Result<> CheckCron(const DataDirectory& data_directory, const std::vector<CronEntry>& entries,
                   const Context& context) {
  TRY(FindCrontabProgram());
  if (!entries.empty()) {
    const std::string host_crontab = TRY(ReadHostCrontab(context));
    if (ReplaceCronBlock(host_crontab, data_directory, entries) != host_crontab) {
      return MakeError(code::kCronUnavailable,
                       "The host's crontab does not match the workspaces' jobs.",
                       {"penstock jobs sync"});
    }
  }
  return CheckCronDaemon();
}

bool UsesKeyring(const Connection& connection) {
  return std::ranges::contains(connection.credentials | std::views::values, kKeyringStore,
                               &CredentialSource::store);
}

// Returns a list such as "a, b, c and 4 more".
std::string FormatNames(std::span<const std::string> names) {
  constexpr size_t kMaxListedCount = 5;
  if (names.size() <= kMaxListedCount) return JoinStrings(names, ", ");
  return Format("{} and {} more", JoinStrings(names.first(kMaxListedCount), ", "),
                names.size() - kMaxListedCount);
}

Result<> CheckStateLinks(const Workspace& workspace) {
  TRY(RestoreStateLinks(workspace));
  const std::vector<std::string> names = TRY(ListUntrustedEntries(workspace));
  if (names.empty()) return {};
  return MakeError(
      kChecksFailed,
      Format("{} has entries that Penstock did not write, and ignores: {}.",
             (workspace.path / kStateLinkDirectory).string(), FormatNames(names)),
      {Format("Delete them. If they are from your own backup, stop the broker and copy "
              "their contents into {}.",
              GetStateDirectory(workspace.id).string())});
}

Result<> CheckQuarantine(const Workspace& workspace, const ConfinedDirectory& state) {
  const std::vector<std::string> run_ids = ListQuarantinedResults(state);
  if (run_ids.empty()) return {};
  return MakeError(
      kChecksFailed,
      Format("Results that are not in the catalog are quarantined in {}: {}. The catalog "
             "may be from an older backup.",
             (state.root() / kQuarantineDirectory).string(), FormatNames(run_ids)),
      {Format("To restore them as relations: penstock workspaces recover {}", workspace.name),
       "(add --discard to delete them instead)"});
}

Result<> CheckResultFiles(Catalog& catalog, const Workspace& workspace,
                          const ConfinedDirectory& state) {
  std::vector<std::string> names;
  for (const Relation& relation : TRY(ListRelations(catalog, workspace.id))) {
    if (!state.GetStatus(fs::path(kResultsDirectory) / relation.run_id))
      names.push_back(relation.name);
  }
  if (names.empty()) return {};
  return MakeError(kChecksFailed,
                   Format("These relations have no stored files: {}.", FormatNames(names)),
                   {"Recover the quarantined results, if there are any. Otherwise run `connection "
                    "refresh RELATION` or `connection drop RELATION`."});
}

// Adds the workspace's check, and a warning for each fault in its stored data.
void CheckWorkspace(Catalog& catalog, ResultStore& results, const Workspace& workspace,
                    HealthReport& report) {
  const ResultStore::ReadLease lease = results.AcquireReadLease(workspace);
  const auto state =
      results.Reconcile(workspace).and_then([&] { return OpenStateDirectory(workspace); });
  report.AddCheck("workspace " + workspace.name,
                  state.transform([](const ConfinedDirectory& /*state*/) {}),
                  workspace.path.native());
  if (!state) return;
  report.AddWarning("links " + workspace.name, CheckStateLinks(workspace));
  report.AddWarning("quarantine " + workspace.name, CheckQuarantine(workspace, *state));
  report.AddWarning("results " + workspace.name, CheckResultFiles(catalog, workspace, *state));
}

// Fails if the state directory `id` has stored data and no workspace in the catalog.
Result<> CheckStateIsRegistered(Catalog& catalog, const std::string& id) {
  const fs::path directory = GetStateDirectory(id);
  const auto record = ReadStateRecord(directory);
  if (TRY(FindWorkspace(catalog, id)) || !record || !HasStoredData(directory)) return {};
  return MakeError(
      kChecksFailed,
      Format("{} has the results and DuckDB tables of the workspace {} ({}), which {}.",
             directory.string(), record->name, record->path.string(),
             record->is_removed ? "was removed" : "is not in the catalog"),
      {Format("To restore it: penstock workspaces recover {}", id),
       "(or delete that directory to free its space)"});
}

}  // namespace

Result<std::vector<api::HealthCheckInfo>> HealthChecker::RunChecks(RequestContext& call) {
  const auto connections = TRY(ListConnections(catalog_));
  const auto cron_entries = TRY(scheduler_.ListCronEntries());
  HealthReport report;
  report.AddCheck("sandbox", CheckSandbox(), "A sandbox starts.");
  if (getuid() == 0) {
    report.AddWarning(
        "user",
        MakeError(code::kForbidden, "Penstock runs as root, whose processes Linux does not limit.",
                  {"Run it as an ordinary user."}));
  }
  report.AddCheck("keyring", SecretStore::CheckKeyring(), "The keyring is available.",
                  std::ranges::any_of(connections, UsesKeyring));
  report.AddCheck("cron", CheckCron(data_directory_, cron_entries, call.context),
                  "Cron is installed and running.", !cron_entries.empty());
  for (const Connection& connection : connections) {
    report.AddCheck("credential " + connection.name,
                    authorizer_.AuthorizeOwner(call, connection)
                        .transform([](const AuthorizedConnection& /*connection*/) {}),
                    connection.credentials.empty() ? "No credential is required."
                                                   : "The credential is readable.",
                    connection.enabled);
  }
  call.audit = {};  // `AuthorizeOwner` set it to the last connection.
  for (const Workspace& workspace : TRY(ListWorkspaces(catalog_))) {
    CheckWorkspace(catalog_, results_, workspace, report);
    if (!std::ranges::contains(cron_entries, workspace.id, &CronEntry::workspace_id)) continue;
    for (const Error& warning : TRY(scheduler_.FindCredentialsUnavailableToJobs(workspace))) {
      report.AddWarning("jobs " + workspace.name, std::unexpected(warning));
    }
  }
  const auto state_directories =
      ConfinedDirectory::Open(GetStateRoot()).and_then([](const ConfinedDirectory& root) {
        return root.ListEntries("");
      });
  for (const DirectoryEntry& entry : state_directories.value_or(std::vector<DirectoryEntry>())) {
    report.AddWarning("state " + entry.name, CheckStateIsRegistered(catalog_, entry.name));
  }
  return std::move(report.checks);
}

}  // namespace penstock
