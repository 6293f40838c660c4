#include "services/connections/oauth_flow.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "dispatch/broker_interfaces.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_editor.h"
#include "services/connections/guide_writer.h"

namespace penstock {
namespace {

// No test here has a `code` to exchange, so none sends a request.
class OAuthFlowTest : public CatalogFixture {
 protected:
  // Starts an authorization as "alice", and returns its `state` parameter.
  std::string BeginAuthorization() {
    const Principal caller{.user = GetUser("alice")};
    RequestContext call{.caller = caller};
    const std::string url = flow_.BeginAuthorization(call, "drive").value();
    const size_t start = url.find("state=") + std::string_view("state=").size();
    return url.substr(start, url.find('&', start) - start);
  }

  std::string FinishAs(std::string_view user, const api::OauthFinishRequest& redirect) {
    const Principal caller{.user = GetUser(user)};
    RequestContext call{.caller = caller};
    return GetOutcome(flow_.FinishAuthorization(call, redirect));
  }

  SecretStore secrets_{data_directory_, catalog_};
  search::Index search_index_{data_directory_.root};
  GuideWriter guide_writer_{catalog_, secrets_};
  ConnectionEditor editor_{catalog_, secrets_, search_index_, guide_writer_, data_directory_};
  const WebOrigin web_origin_{.get_url = [] { return "http://127.0.0.1:7433"; }};
  OAuthFlow flow_{catalog_, secrets_, editor_, web_origin_};
  Connection connection_ = AddConnection(
      {.name = "drive",
       .type = "google_drive",
       .settings = {{"client_id", "client"}},
       .credentials = {{"client_secret", secrets_.AddSecret(kFileStore, "", "secret").value()}},
       .owner = "alice"});
};

TEST_F(OAuthFlowTest, UsesLocalhostInRedirectUri) {
  EXPECT_EQ(flow_.GetRedirectUri().value(), "http://localhost:7433/oauth/callback");
}

TEST_F(OAuthFlowTest, AcceptsOnlyLatestStateOnceFromSameUser) {
  const std::string replaced_state = BeginAuthorization();
  const api::OauthFinishRequest denial{.state = BeginAuthorization(), .error = "access_denied"};
  EXPECT_EQ(FinishAs("alice", {.state = replaced_state}), code::kForbidden);
  EXPECT_EQ(FinishAs("admin", denial), code::kForbidden);
  EXPECT_EQ(FinishAs("alice", denial), code::kAuthFailed);
  EXPECT_EQ(FinishAs("alice", denial), code::kForbidden);
}

TEST_F(OAuthFlowTest, RejectsConnectionThatChangedDuringAuthorization) {
  const std::string state = BeginAuthorization();
  SaveConnection(catalog_, connection_).value();
  EXPECT_EQ(FinishAs("alice", {.state = state}), code::kInvalidSettings);
}

}  // namespace
}  // namespace penstock
