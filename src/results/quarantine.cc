#include "results/quarantine.h"

#include <set>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/random.h"
#include "catalog/relations.h"
#include "catalog/result_manifest.h"
#include "catalog/runs.h"
#include "workspace/state_links.h"

namespace penstock {
namespace {

const fs::path kResults = kResultsDirectory;
const fs::path kQuarantine = kQuarantineDirectory;
// Manifests are stored outside the result directory, which contains only Parquet files.
const fs::path kManifests = "manifests";
constexpr size_t kMaxManifestBytes = 64 << 20;

// Returns an empty list if `directory` does not exist.
std::vector<std::string> ListNames(const ConfinedDirectory& state_directory,
                                   const fs::path& directory) {
  std::vector<std::string> names;
  for (DirectoryEntry& entry :
       state_directory.ListEntries(directory).value_or(std::vector<DirectoryEntry>())) {
    names.push_back(std::move(entry.name));
  }
  return names;
}

Result<> MoveResult(const ConfinedDirectory& state_directory, const fs::path& source,
                    const fs::path& destination) {
  TRY(state_directory.CreateDirectories(destination.parent_path()));
  if (rename((state_directory.root() / source).c_str(),
             (state_directory.root() / destination).c_str()) == 0)
    return {};
  return MakeErrnoError(Format("Cannot move {} to {}", source.string(), destination.string()));
}

Result<> QuarantineResult(const Workspace& workspace, const ConfinedDirectory& state_directory,
                          const std::string& run_id) {
  fs::path destination = kQuarantine / run_id;
  if (state_directory.GetStatus(destination)) destination += "-" + GenerateRandomHex(4);
  TRY(MoveResult(state_directory, kResults / run_id, destination));
  LogMessage(Format("Quarantined the result {} of {}, which has no catalog record", run_id,
                    workspace.name));
  std::ignore = RestoreStateLinks(workspace);  // `doctor` reports a failure.
  return {};
}

Result<bool> IsNameInUse(Catalog& catalog, const Workspace& workspace,
                         const ConfinedDirectory& state_directory, const std::string& name) {
  if (TRY(FindUserObject(catalog, workspace.id, name))) return true;
  const auto relation = TRY(FindRelation(catalog, workspace.id, name));
  return relation && state_directory.GetStatus(kResults / relation->run_id);
}

}  // namespace

Result<> WriteManifest(Catalog& catalog, const ConfinedDirectory& state_directory,
                       std::string_view run_id) {
  return state_directory.WriteContents(kManifests / run_id,
                                       TRY(ExportResultManifest(catalog, run_id)));
}

Result<> DeleteResultFiles(const ConfinedDirectory& state_directory, std::string_view run_id) {
  // The manifest is deleted first, so that a partially deleted result is never recovered.
  TRY(state_directory.RemovePath(kManifests / run_id));
  return state_directory.RemovePath(kResults / run_id);
}

Result<> ReconcileResults(Catalog& catalog, const Workspace& workspace,
                          const ConfinedDirectory& state_directory) {
  std::set<std::string> current_run_ids;
  for (const Relation& relation : TRY(ListRelations(catalog, workspace.id))) {
    current_run_ids.insert(relation.run_id);
  }
  for (const std::string& run_id : ListQuarantinedResults(state_directory)) {
    if (current_run_ids.contains(run_id) && !state_directory.GetStatus(kResults / run_id)) {
      TRY(MoveResult(state_directory, kQuarantine / run_id, kResults / run_id));
    }
  }
  for (const std::string& run_id : ListNames(state_directory, kResults)) {
    if (current_run_ids.contains(run_id)) {
      // A manifest is not synced, so a power failure can leave it empty. A write error is ignored,
      // because a full disk must not prevent reading or dropping results.
      if (const auto status = state_directory.GetStatus(kManifests / run_id);
          !status || status->st_size == 0) {
        std::ignore = WriteManifest(catalog, state_directory, run_id);
      }
    } else if (const auto files = state_directory.ListEntries(kResults / run_id);
               (files && files->empty()) || TRY(FindRun(catalog, run_id))) {
      TRY(DeleteResultFiles(state_directory, run_id));
    } else {
      TRY(QuarantineResult(workspace, state_directory, run_id));
    }
  }
  for (const std::string& run_id : ListNames(state_directory, kManifests)) {
    if (!state_directory.GetStatus(kResults / run_id) &&
        !state_directory.GetStatus(kQuarantine / run_id)) {
      TRY(state_directory.RemovePath(kManifests / run_id));
    }
  }
  return {};
}

std::vector<std::string> ListQuarantinedResults(const ConfinedDirectory& state_directory) {
  return ListNames(state_directory, kQuarantine);
}

Result<size_t> DiscardQuarantinedResults(const ConfinedDirectory& state_directory) {
  const std::vector<std::string> run_ids = ListQuarantinedResults(state_directory);
  for (const std::string& run_id : run_ids) {
    if (!state_directory.GetStatus(kResults / run_id))
      TRY(state_directory.RemovePath(kManifests / run_id));
    TRY(state_directory.RemovePath(kQuarantine / run_id));
  }
  return run_ids.size();
}

Result<std::vector<RecoveredResult>> RecoverResults(Catalog& catalog, const Workspace& workspace,
                                                    const ConfinedDirectory& state_directory) {
  std::vector<RecoveredResult> results;
  // If several results belong to one relation, the newest receives the name.
  for (const std::string& run_id : ListQuarantinedResults(state_directory) | std::views::reverse) {
    RecoveredResult& result = results.emplace_back(run_id);
    const std::string manifest =
        state_directory.ReadContents(kManifests / run_id, kMaxManifestBytes).value_or("");
    auto name = GetManifestRelationName(catalog, manifest);
    if (!name || state_directory.GetStatus(kResults / run_id)) continue;
    if (TRY(IsNameInUse(catalog, workspace, state_directory, *name))) *name += "_" + run_id;
    // If the process exits after the commit, `ReconcileResults` moves the files.
    TRY(catalog.RunTransaction([&]() -> Result<> {
      TRY(DeleteRelation(catalog, workspace.id, *name));
      return ImportResultManifest(catalog, manifest, *name);
    }));
    TRY(MoveResult(state_directory, kQuarantine / run_id, kResults / run_id));
    result.relation_name = *std::move(name);
  }
  return results;
}

}  // namespace penstock
