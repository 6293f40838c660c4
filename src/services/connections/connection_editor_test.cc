#include "services/connections/connection_editor.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_info.h"
#include "services/connections/connection_ownership.h"
#include "services/connections/guide_writer.h"

namespace penstock {
namespace {

class ConnectionEditorTest : public CatalogFixture {
 protected:
  Result<std::vector<std::string>> UpdateAs(std::string_view user,
                                            const api::ConnectionChanges& changes) {
    const Principal caller{.user = GetUser(user)};
    RequestContext call{.caller = caller};
    return editor_.UpdateConnection(call, connection_, changes);
  }

  static api::ConnectionChanges MakePasswordChange(std::string password) {
    return {.options = {.secrets = {{"", api::SecretChange{.value = std::move(password),
                                                           .store = "file"}}}}};
  }

  std::string ReadPassword() {
    return secrets_.GetSecret(connection_.credentials.at("password")).value();
  }
  ptrdiff_t CountSecretFiles() {
    return std::ranges::distance(fs::directory_iterator(data_directory_.GetSecretDirectory()));
  }
  bool IsAssignedTo(const Workspace& workspace) {
    return FindAssignedConnection(catalog_, workspace.id, connection_.id).value().has_value();
  }

  SecretStore secrets_{data_directory_, catalog_};
  search::Index search_index_{data_directory_.root};
  GuideWriter guide_writer_{catalog_, secrets_};
  ConnectionEditor editor_{catalog_, secrets_, search_index_, guide_writer_, data_directory_};
  const Workspace workspace_ = AddWorkspace("main", "alice");
  Connection connection_ =
      AddConnection({.name = "shop",
                     .type = "pg",
                     .settings = {{"host", "localhost"}, {"database", "shop"}, {"user", "reader"}},
                     .owner = "alice"},
                    &workspace_);
};

TEST_F(ConnectionEditorTest, CreatesFromUrlWithoutStoringOrAuditingItsValues) {
  const Principal caller{.user = GetUser("alice")};
  RequestContext call{.caller = caller};
  const api::ConnectionChanges changes{
      .name = "sales",
      .environment = "Staging",
      .options = {.url = "postgresql://reader:hunter2@localhost/sales", .assign = {"main"}}};
  const api::ConnectionSummary summary =
      editor_.ApplyChanges(call, {.type = "postgres"}, changes, "Added").value().connection.summary;
  EXPECT_EQ(summary.type, "pg");
  EXPECT_EQ(summary.owner, "alice");
  EXPECT_EQ(summary.status, code::kCredentialMissing);
  EXPECT_EQ(summary.settings.at("database"), "sales");
  EXPECT_FALSE(summary.url.contains("hunter2"));
  EXPECT_EQ(call.audit.detail,
            "environment=staging enabled=true grants=schema,sample workspaces=main");
  EXPECT_TRUE(fs::exists(workspace_.path / "connections/sales/SYNTAX.md"));
}

TEST_F(ConnectionEditorTest, ConvertsNumberSettingAndClearsNullSetting) {
  ASSERT_TRUE(UpdateAs("alice", {.options = {.settings = {{"port", 6432}}}}));
  EXPECT_EQ(connection_.settings.at("port"), "6432");
  ASSERT_TRUE(UpdateAs("alice", {.options = {.settings = {{"port", Json()}}}}));
  EXPECT_FALSE(connection_.settings.contains("port"));
}

TEST_F(ConnectionEditorTest, DeletesReplacedSecret) {
  ASSERT_TRUE(UpdateAs("alice", MakePasswordChange("first")));
  ASSERT_TRUE(UpdateAs("alice", MakePasswordChange("second")));
  EXPECT_EQ(ReadPassword(), "second");
  EXPECT_EQ(CountSecretFiles(), 1);
}

TEST_F(ConnectionEditorTest, DeletesNewSecretIfCommitFails) {
  ASSERT_TRUE(UpdateAs("alice", MakePasswordChange("first")));
  AddConnection({.name = "duplicate", .owner = "bob"});
  api::ConnectionChanges changes = MakePasswordChange("second");
  changes.name = "duplicate";
  EXPECT_EQ(GetOutcome(UpdateAs("alice", changes)), code::kAlreadyExists);
  EXPECT_EQ(ReadPassword(), "first");
  EXPECT_EQ(CountSecretFiles(), 1);
}

TEST_F(ConnectionEditorTest, RejectsOutdatedRevisionAndConcurrentEdit) {
  EXPECT_EQ(GetOutcome(UpdateAs("alice", {.revision = connection_.revision - 1})), "conflict");
  Connection concurrent_copy = connection_;
  SaveConnection(catalog_, concurrent_copy).value();
  EXPECT_EQ(GetOutcome(UpdateAs("alice", {.options = {.enabled = false}})), "conflict");
}

TEST_F(ConnectionEditorTest, RestrictsOwnerAndHostVariablesToAdmins) {
  const api::ConnectionChanges use_variable{
      .options = {.secrets = {{"", api::SecretChange{.variable = "PASSWORD"}}}}};
  EXPECT_EQ(GetOutcome(UpdateAs("alice", {.options = {.owner = "bob"}})), code::kForbidden);
  EXPECT_EQ(GetOutcome(UpdateAs("alice", use_variable)), code::kForbidden);
  ASSERT_TRUE(UpdateAs("admin", use_variable));
  EXPECT_EQ(GetOutcome(UpdateAs("alice", {.options = {.settings = {{"port", "6432"}}}})),
            code::kForbidden);
  EXPECT_EQ(GetOutcome(UpdateAs(
                "alice", {.options = {.secrets = {{"", api::SecretChange{.store = "file"}}}}})),
            code::kForbidden);
}

TEST_F(ConnectionEditorTest, RestrictsHostPathsToAdminsAndExcludesTheCatalog) {
  connection_ = {.name = "notes", .type = "sqlite", .environment = "test"};
  const auto make_path_change = [](const fs::path& path) {
    return api::ConnectionChanges{.options = {.settings = {{"path", path.string()}}}};
  };
  const fs::path path = workspace_parent_.path() / "notes.db";
  EXPECT_EQ(GetOutcome(UpdateAs("alice", make_path_change(path))), code::kForbidden);
  EXPECT_EQ(GetOutcome(UpdateAs("admin", make_path_change(data_directory_.GetCatalogPath()))),
            code::kInvalidSettings);
  EXPECT_TRUE(UpdateAs("admin", make_path_change(path)));
}

TEST_F(ConnectionEditorTest, PreservesAndHidesAssignmentsOfOtherUsers) {
  const Workspace other_workspace = AddWorkspace("other", "bob");
  EXPECT_EQ(GetOutcome(UpdateAs("alice", {.options = {.assign = {"other"}}})),
            code::kUnknownWorkspace);
  ASSERT_TRUE(UpdateAs("admin", {.options = {.assign = {"other"}}}));
  EXPECT_EQ(DescribeConnection(catalog_, secrets_, {.user = GetUser("alice")}, connection_)
                .value()
                .summary.workspaces,
            std::vector<std::string>{"main"});
  ASSERT_TRUE(UpdateAs("alice", {.options = {.workspaces = std::vector<std::string>()}}));
  EXPECT_FALSE(IsAssignedTo(workspace_));
  EXPECT_TRUE(IsAssignedTo(other_workspace));
}

TEST_F(ConnectionEditorTest, LetsAssigneeViewButNotManage) {
  AddWorkspace("other", "bob");
  const Principal caller{.user = GetUser("bob")};
  RequestContext call{.caller = caller};
  EXPECT_EQ(GetOutcome(GetManagedConnection(catalog_, call, "shop")), code::kUnknownConnection);
  ASSERT_TRUE(UpdateAs("admin", {.options = {.assign = {"other"}}}));
  EXPECT_TRUE(GetVisibleConnection(catalog_, call, "shop"));
  EXPECT_EQ(GetOutcome(GetManagedConnection(catalog_, call, "shop")), code::kNotOwner);
}

TEST_F(ConnectionEditorTest, VersionsRulesAndMovesFilesOnRename) {
  ASSERT_TRUE(UpdateAs("alice", {.options = {.rules = "Use euros."}}));
  WritePrivateFile(workspace_.path / "connections/shop/queries/a.sql", "SELECT 1").value();
  ASSERT_TRUE(UpdateAs("alice", {.name = "store"}));
  EXPECT_EQ(ReadFile(workspace_.path / "connections/store/RULES.md").value(), "Use euros.");
  EXPECT_TRUE(fs::exists(workspace_.path / "connections/store/queries/a.sql"));
  EXPECT_FALSE(fs::exists(workspace_.path / "connections/shop"));
  EXPECT_EQ(GetRuleVersion(catalog_, connection_, 1).value().rules, "Use euros.");
  EXPECT_EQ(GetOutcome(GetRuleVersion(catalog_, connection_, 2)), code::kNotFound);
}

TEST_F(ConnectionEditorTest, RemovesSecretsAndGuidesWithConnection) {
  ASSERT_TRUE(UpdateAs("alice", MakePasswordChange("first")));
  ASSERT_TRUE(fs::exists(workspace_.path / "connections/shop"));
  ASSERT_TRUE(editor_.RemoveConnection(connection_));
  EXPECT_EQ(CountSecretFiles(), 0);
  EXPECT_FALSE(fs::exists(workspace_.path / "connections/shop"));
}

}  // namespace
}  // namespace penstock
