#pragma once

#include <string>
#include <vector>

#include "api/connections/types.h"
#include "catalog/connections.h"
#include "dispatch/request_context.h"

namespace penstock {

class SecretStore;
struct DataDirectory;

inline constexpr size_t kMaxRulesBytes = 256 << 10;

struct CommittedConnection {
  Connection connection;
  std::vector<std::string> former_workspace_ids;  // The assignments before the change.
  std::vector<std::string> warnings;
};

// Validates `changes`, stores their secrets, and commits them to `original` in one transaction.
// Creates the connection if `original.id` is empty. Use it through `ConnectionEditor`, which also
// updates the guides.
Result<CommittedConnection> CommitConnectionChanges(Catalog& catalog, SecretStore& secrets,
                                                    const DataDirectory& data_directory,
                                                    RequestContext& call,
                                                    const Connection& original,
                                                    const api::ConnectionChanges& changes);

}  // namespace penstock
