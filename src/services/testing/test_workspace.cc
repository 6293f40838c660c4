#include "services/testing/test_workspace.h"

#include <cstdlib>

#include "base/format.h"
#include "base/random.h"
#include "services/testing/fake_source.h"
#include "workspace/paths.h"
#include "workspace/state.h"

namespace penstock {
namespace {

// `GetStateRoot` reads PENSTOCK_HOME only once, so all tests in a process share this directory.
class TemporaryHome {
 public:
  TemporaryHome() {
    CreatePrivateDirectory(path_).value();
    setenv("PENSTOCK_HOME", path_.c_str(), 1);
  }
  ~TemporaryHome() {
    std::error_code ignored_error;
    fs::remove_all(path_, ignored_error);
  }

  const fs::path& path() const { return path_; }

 private:
  const fs::path path_ =
      fs::canonical(fs::temp_directory_path()) / ("penstock-test-" + GenerateRandomHex(8));
};

DataDirectory CreateDataDirectory() {
  static const TemporaryHome kHome;
  const DataDirectory data_directory{kHome.path() / GenerateRandomHex(8)};
  CreatePrivateDirectory(data_directory.root).value();
  return data_directory;
}

Principal CreateWorkspaceAgent(Catalog& catalog, const fs::path& path) {
  const Workspace workspace{
      .id = "ws." + GenerateRandomHex(8), .name = "main", .path = path, .owner = "owner"};
  fs::create_directories(path);
  SaveUser(catalog, {.name = workspace.owner}).value();
  SaveWorkspace(catalog, workspace).value();
  WriteStateRecord(workspace).value();
  return IdentifyAgent(catalog, workspace.id, "cli", /*uses_sandbox_paths=*/true).value();
}

}  // namespace

TestWorkspace::TestWorkspace()
    : data_directory(CreateDataDirectory()),
      disk_reserve(data_directory.root / "reserve", data_directory.GetCatalogPath()),
      owned_catalog(Catalog::Open(data_directory.GetCatalogPath()).value()),
      catalog(*owned_catalog),
      secrets(data_directory, catalog),
      access_control(catalog, secrets, disk_reserve, nullptr),
      result_store(catalog),
      authorizer(catalog, FindFakeConnector),
      caller(CreateWorkspaceAgent(catalog, data_directory.root / "workspace")),
      workspace(*caller.workspace),
      active_call(access_control, caller, "test", {}),
      call{.caller = caller, .context = active_call.context(), .active_call = &active_call} {
  GetFakeSource() = {};
}

Connection TestWorkspace::AddConnection(const std::string& name, const std::string& type,
                                        std::optional<std::vector<std::string>> grants) const {
  Connection connection{.id = "conn." + name,
                        .name = name,
                        .type = type,
                        .environment = "test",
                        .grants = std::move(grants).value_or(
                            GetDefaultGrants(FindFakeConnector(type).value()->category)),
                        .owner = workspace.owner};
  SaveConnection(catalog, connection).value();
  SetAssignment(catalog, connection.id, workspace.id, true).value();
  return FindConnection(catalog, connection.id).value().value();
}

std::string TestWorkspace::AddRelation(const std::string& name, Run run) const {
  static int run_count = 0;
  run.id = Format("run{:04}", ++run_count);
  run.workspace_id = workspace.id;
  run.started_at = GetUnixMillis();
  run.relation_name = name;
  if (run.operation.empty()) run.operation = "query";
  if (run.connection.empty()) run.connection = kDuckdbName;
  if (run.arguments.is_null()) run.arguments = Json::object();
  const auto save_run_and_relation = [&]() -> Result<> {
    TRY(AddRun(catalog, run));
    return SaveRelation(
        catalog, {.workspace_id = workspace.id, .name = name, .run_id = run.id, .size_bytes = 100});
  };
  catalog.RunTransaction(save_run_and_relation).value();
  fs::create_directories(GetStateDirectory(workspace.id) / kResultsDirectory / run.id);
  return run.id;
}

void TestWorkspace::WriteWorkspaceFile(const fs::path& path, std::string_view contents) const {
  OpenWorkspace(workspace).value().WriteContents(path, contents).value();
}

std::string TestWorkspace::ReadWorkspaceFile(const fs::path& path) const {
  return OpenWorkspace(workspace).value().ReadContents(path, 16 << 20).value();
}

std::vector<Run> TestWorkspace::ListRecordedRuns() const {
  catalog.FlushDeferredWrites();
  return FindRuns(catalog, {.workspace_id = workspace.id, .limit = 1000}).value();
}

}  // namespace penstock
