#pragma once

#include <string>

#include "catalog/connections.h"
#include "demo/samples.h"
#include "dispatch/request_context.h"

namespace penstock {

class ConnectionEditor;
struct DataDirectory;

// Returns the sample whose keywords occur in `text`, or null if none or several match.
const demo::Sample* FindSampleByKeywords(std::string_view text);

// Creates connections to the sample databases. Thread-safe.
class DemoInstaller {
 public:
  DemoInstaller(Catalog& catalog, ConnectionEditor& editor, const DataDirectory& data_directory)
      : catalog_(catalog), editor_(editor), data_directory_(data_directory) {}

  // Assigns a connection to `sample` to the agent's workspace, and creates the database file and
  // the connection if the workspace's owner has none. An empty `display_name` keeps the current
  // one.
  Result<Connection> InstallSample(const RequestContext& call, const demo::Sample& sample,
                                   const std::string& display_name);

 private:
  Catalog& catalog_;
  ConnectionEditor& editor_;
  const DataDirectory& data_directory_;
};

}  // namespace penstock
