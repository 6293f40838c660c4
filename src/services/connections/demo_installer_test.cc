#include "services/connections/demo_installer.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_editor.h"
#include "services/connections/guide_writer.h"

namespace penstock {
namespace {

class DemoInstallerTest : public CatalogFixture {
 protected:
  Connection InstallShop(const std::string& workspace_name, const std::string& owner) {
    const Principal agent =
        IdentifyAgent(catalog_, AddWorkspace(workspace_name, owner).id, "mcp", true).value();
    return installer_.InstallSample({.caller = agent}, *FindSampleByKeywords("shop"), "").value();
  }

  SecretStore secrets_{data_directory_, catalog_};
  search::Index search_index_{data_directory_.root};
  GuideWriter guide_writer_{catalog_, secrets_};
  ConnectionEditor editor_{catalog_, secrets_, search_index_, guide_writer_, data_directory_};
  DemoInstaller installer_{catalog_, editor_, data_directory_};
};

TEST_F(DemoInstallerTest, CreatesOneConnectionForEachOwner) {
  const Connection connection = InstallShop("first", "alice");
  EXPECT_EQ(connection.name, "demo_shop");
  EXPECT_EQ(InstallShop("second", "alice").id, connection.id);
  EXPECT_EQ(InstallShop("third", "bob").name, "demo_shop_2");
  EXPECT_EQ(ListAssignedWorkspaceIds(catalog_, connection.id).value().size(), 2);
}

TEST(DemoSamples, MatchesOnlyUnambiguousKeywords) {
  EXPECT_EQ(FindSampleByKeywords("Some help-desk Tickets")->name, "support");
  EXPECT_EQ(FindSampleByKeywords("orders and tickets"), nullptr);
  EXPECT_EQ(FindSampleByKeywords("weather"), nullptr);
}

}  // namespace
}  // namespace penstock
