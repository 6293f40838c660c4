#pragma once

#include <memory>

#include "access/active_call.h"
#include "catalog/runs.h"
#include "results/store.h"
#include "secrets/secret_store.h"
#include "services/connections/authorization.h"

namespace penstock {

// A workspace with its own catalog and result store, and one running call of its agent. All files
// are in a temporary directory that is also the process's PENSTOCK_HOME. The constructor resets
// `GetFakeSource()`, so only one instance may exist at a time. A failed setup step throws.
class TestWorkspace {
 public:
  TestWorkspace();

  // Assigns a new connection to the workspace. `type` is one that `FindFakeConnector` accepts.
  Connection AddConnection(const std::string& name, const std::string& type,
                           std::optional<std::vector<std::string>> grants = std::nullopt) const;

  // Adds or replaces the relation `name` in the catalog, with an empty result directory. `run`
  // supplies the other fields of its run. Returns the run id.
  std::string AddRelation(const std::string& name, Run run = {}) const;

  // `path` is relative to the workspace root.
  void WriteWorkspaceFile(const fs::path& path, std::string_view contents) const;
  std::string ReadWorkspaceFile(const fs::path& path) const;

  // Returns the workspace's runs, newest first, including those whose write was deferred.
  std::vector<Run> ListRecordedRuns() const;

  const DataDirectory data_directory;
  DiskReserve disk_reserve;
  const std::unique_ptr<Catalog> owned_catalog;
  Catalog& catalog;
  SecretStore secrets;
  AccessControl access_control;
  ResultStore result_store;
  const ConnectionAuthorizer authorizer;
  const Principal caller;
  const Workspace& workspace;
  ActiveCall active_call;
  RequestContext call;
};

}  // namespace penstock
