#pragma once

#include <string>
#include <vector>

#include "api/connections/types.h"
#include "catalog/connections.h"
#include "dispatch/request_context.h"

namespace penstock {

class GuideWriter;
class SecretStore;
struct DataDirectory;
namespace search {
class Index;
}

// Creates, changes and removes connections, together with their secrets and generated guides. The
// caller must have checked `CanManageConnection`; this class checks the admin-only fields.
// Thread-safe.
class ConnectionEditor {
 public:
  ConnectionEditor(Catalog& catalog, SecretStore& secrets, search::Index& search_index,
                   GuideWriter& guide_writer, const DataDirectory& data_directory)
      : catalog_(catalog),
        secrets_(secrets),
        search_index_(search_index),
        guide_writer_(guide_writer),
        data_directory_(data_directory) {}

  // Atomically creates `connection` if its `id` is empty, and otherwise updates it. On failure,
  // `connection`, the catalog and the secret store are unchanged. Returns warnings for the user.
  Result<std::vector<std::string>> UpdateConnection(RequestContext& call, Connection& connection,
                                                    const api::ConnectionChanges& changes);

  // Calls `UpdateConnection`, records the resulting access policy in `call.audit`, and describes
  // the result. `action` begins the response's message, such as "Added".
  Result<api::ConnectionChangeResponse> ApplyChanges(RequestContext& call, Connection connection,
                                                     const api::ConnectionChanges& changes,
                                                     std::string_view action);

  // Deletes `connection` and its secrets, and keeps the workspaces' files. Returns warnings.
  Result<std::vector<std::string>> RemoveConnection(const Connection& connection);

 private:
  Catalog& catalog_;
  SecretStore& secrets_;
  search::Index& search_index_;
  GuideWriter& guide_writer_;
  const DataDirectory& data_directory_;
};

}  // namespace penstock
