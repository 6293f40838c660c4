#include "services/workspaces/workspace_manager.h"

#include <gtest/gtest.h>

#include <set>

#include "catalog/catalog_test_support.h"
#include "catalog/tokens.h"
#include "dispatch/broker_interfaces.h"
#include "engine/client/engine_manager.h"
#include "results/store.h"
#include "secrets/secret_store.h"
#include "services/connections/guide_writer.h"
#include "services/jobs/job_scheduler.h"
#include "services/workspaces/workspace_changes.h"

namespace penstock {
namespace {

// No workspace here has jobs, so the host's crontab is never read or written.
class WorkspaceManagerTest : public CatalogFixture {
 protected:
  Result<api::WorkspaceChangeResponse> CreateAt(const fs::path& path, bool is_idempotent = true) {
    return manager_.CreateWorkspace(admin_call_, {.path = path}, is_idempotent);
  }

  SecretStore secrets_{data_directory_, catalog_};
  GuideWriter guide_writer_{catalog_, secrets_};
  JobScheduler scheduler_{catalog_, data_directory_};
  ResultStore results_{catalog_};
  EngineManager engines_{catalog_, results_};
  std::set<std::string> open_socket_ids_;
  const WorkspaceSockets sockets_{
      .open_socket =
          [this](const Workspace& workspace) {
            open_socket_ids_.insert(workspace.id);
            return Result<>();
          },
      .close_socket = [this](const Workspace& workspace) { open_socket_ids_.erase(workspace.id); }};
  WorkspaceManager manager_{catalog_, guide_writer_, scheduler_,     engines_,
                            results_, sockets_,      data_directory_};
  const Principal admin_{.user = GetUser("admin")};
  const Principal member_{.user = GetUser("alice")};
  RequestContext admin_call_{.caller = admin_};
  RequestContext member_call_{.caller = member_};
  const fs::path path_ = workspace_parent_.path() / "analysis";
};

TEST_F(WorkspaceManagerTest, CreatesDirectoryGuidesAndSocket) {
  const api::WorkspaceInfo workspace = CreateAt(path_).value().workspace;
  EXPECT_EQ(workspace.name, "analysis");
  EXPECT_TRUE(fs::exists(path_ / "README.md"));
  EXPECT_TRUE(open_socket_ids_.contains(workspace.workspace_id));
}

TEST_F(WorkspaceManagerTest, AcceptsRegisteredDirectoryOnlyIfIdempotentAndUnchanged) {
  const std::string id = CreateAt(path_).value().workspace.workspace_id;
  EXPECT_EQ(CreateAt(path_).value().workspace.workspace_id, id);
  EXPECT_EQ(GetOutcome(CreateAt(path_, /*is_idempotent=*/false)), code::kAlreadyExists);
  EXPECT_EQ(
      GetOutcome(manager_.CreateWorkspace(admin_call_, {.name = "renamed", .path = path_}, true)),
      code::kAlreadyExists);
}

TEST_F(WorkspaceManagerTest, RejectsOverlappingAndRelativePaths) {
  ASSERT_TRUE(CreateAt(path_));
  for (const fs::path& path : {path_ / "nested", workspace_parent_.path(), data_directory_.root,
                               data_directory_.root / "secrets", fs::path("relative")}) {
    EXPECT_EQ(GetOutcome(CreateAt(path)), code::kInvalidInput) << path;
  }
}

TEST_F(WorkspaceManagerTest, LetsMemberCreateAndRenameButNotChangeAdminFields) {
  const fs::path path =
      manager_.CreateWorkspace(member_call_, {.name = "finance"}, false).value().workspace.path;
  EXPECT_EQ(path.parent_path(), data_directory_.root / "workspaces");
  for (const api::WorkspaceChanges& changes : std::vector<api::WorkspaceChanges>{
           {.owner = "bob"}, {.network = true}, {.quota = "1GiB"}, {.path = path_}}) {
    EXPECT_EQ(GetOutcome(manager_.EditWorkspace(member_call_, "finance", changes, {})),
              code::kForbidden);
  }
  EXPECT_TRUE(manager_.EditWorkspace(member_call_, "finance", {.name = "budget"}, {}));
}

TEST_F(WorkspaceManagerTest, HidesWorkspaceOfAnotherUser) {
  ASSERT_TRUE(CreateAt(path_));
  EXPECT_EQ(GetOutcome(manager_.RemoveWorkspace(member_call_, "analysis")),
            code::kUnknownWorkspace);
}

TEST_F(WorkspaceManagerTest, IncrementsRevisionOnlyOnChangeAndRejectsOutdatedOne) {
  ASSERT_TRUE(CreateAt(path_));
  EXPECT_EQ(manager_.EditWorkspace(admin_call_, "analysis", {}, 1).value().workspace.revision, 1);
  EXPECT_EQ(manager_.EditWorkspace(admin_call_, "analysis", {.network = true}, 1)
                .value()
                .workspace.revision,
            2);
  EXPECT_EQ(GetOutcome(manager_.EditWorkspace(admin_call_, "analysis", {.network = false}, 1)),
            "conflict");
}

TEST_F(WorkspaceManagerTest, RevokesFormerOwnerOnOwnerChange) {
  const Workspace workspace = AddWorkspace("main", "alice");
  AddConnection({.name = "private", .type = "pg", .owner = "alice"}, &workspace);
  AddConnection({.name = "shared", .type = "pg", .owner = "admin"}, &workspace);
  AddToken(catalog_,
           {.id = "tok_1", .user = "alice", .created_by = "alice", .workspace_id = workspace.id},
           "hash")
      .value();
  const auto response = manager_.EditWorkspace(admin_call_, "main", {.owner = "bob"}, {}).value();
  EXPECT_EQ(response.workspace.connections, std::vector<std::string>{"shared"});
  EXPECT_TRUE(ListTokens(catalog_).value().empty());
}

TEST_F(WorkspaceManagerTest, RestoresRemovedWorkspaceFromStateDirectory) {
  const std::string id = CreateAt(path_).value().workspace.workspace_id;
  ASSERT_TRUE(manager_.RemoveWorkspace(admin_call_, "analysis"));
  EXPECT_TRUE(open_socket_ids_.empty());
  EXPECT_EQ(GetOutcome(manager_.GetOrRestoreWorkspace(admin_call_, id, {}, false)),
            code::kUnknownWorkspace);
  EXPECT_EQ(
      manager_.GetOrRestoreWorkspace(admin_call_, id, {.name = "restored"}, true).value().path,
      path_);
  EXPECT_EQ(FindWorkspace(catalog_, "restored").value().value().id, id);
}

TEST(WorkspaceQuota, ParsesBinaryUnitsAndRejectsMissingUnit) {
  EXPECT_EQ(ParseQuota("500MiB").value(), int64_t{500} << 20);
  EXPECT_EQ(ParseQuota("1.5 gb").value(), int64_t{3} << 29);
  for (const char* text : {"", "500", "GiB", "1XB", "-1GiB", "9999999TiB"}) {
    EXPECT_EQ(GetOutcome(ParseQuota(text)), code::kUsage) << text;
  }
}

}  // namespace
}  // namespace penstock
