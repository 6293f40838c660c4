#pragma once

#include "base/confined_directory.h"
#include "catalog/workspaces.h"

// Results with no catalog record, as after an older catalog is restored, are moved to the
// quarantine and never deleted automatically. `state_directory` is the workspace's state directory.
// Only `ResultStore` calls the functions that modify it.
namespace penstock {

// Writes the metadata that `RecoverResults` needs to restore the result `run_id` as a relation.
Result<> WriteManifest(Catalog& catalog, const ConfinedDirectory& state_directory,
                       std::string_view run_id);

// Deletes a result's files and its manifest.
Result<> DeleteResultFiles(const ConfinedDirectory& state_directory, std::string_view run_id);

// Leaves exactly the catalog's current results in results/. Deletes replaced and dropped results,
// quarantines those with no catalog record, and restores current ones from the quarantine. No
// result may be staged concurrently.
Result<> ReconcileResults(Catalog& catalog, const Workspace& workspace,
                          const ConfinedDirectory& state_directory);

// Returns the run ids of the quarantined results, oldest first.
std::vector<std::string> ListQuarantinedResults(const ConfinedDirectory& state_directory);

// Returns the number of deleted results.
Result<size_t> DiscardQuarantinedResults(const ConfinedDirectory& state_directory);

struct RecoveredResult {
  std::string run_id;
  std::string relation_name;  // Empty if the result has no manifest and stays quarantined.
};

// Restores each quarantined result as a relation. An existing relation is replaced only if its
// files are missing; otherwise a conflicting name gets the run id as a suffix.
Result<std::vector<RecoveredResult>> RecoverResults(Catalog& catalog, const Workspace& workspace,
                                                    const ConfinedDirectory& state_directory);

}  // namespace penstock
