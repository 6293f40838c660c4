// The Azure tenant connector. It uses the Resource Manager API.

#include "base/format.h"
#include "base/text.h"
#include "connector_api/cloud.h"
#include "http_client/client.h"
#include "http_client/oauth.h"
#include "http_client/settings.h"

namespace penstock::connectors::azure {
namespace {

// A resource id has the form /subscriptions/<id>/resourceGroups/<group>/providers/...
CloudResource ParseResource(const Json& item, const std::string& subscription) {
  const std::string id = GetString(item, "id");
  const std::string type = GetString(item, "type");
  const std::vector<std::string> parts = SplitString(id, '/');
  const bool in_group = parts.size() > 4 && EqualsIgnoringCase(parts[3], "resourceGroups");
  return {.account = subscription,
          .id = id,
          .name = GetString(item, "name"),
          .service = type.substr(0, type.find('/')),
          .type = type,
          .region = GetString(item, "location"),
          .resource_group = in_group ? parts[4] : "",
          .tags = GetMember(item, "tags")};
}

std::string GetOAuthScope(const std::string& endpoint) {
  return endpoint + (endpoint.ends_with('/') ? ".default" : "/.default");
}

class AzureSession final : public CloudSession {
 public:
  explicit AzureSession(const ConnectionConfig& config)
      : tenant_(config.GetSetting("tenant_id")),
        client_id_(config.GetSetting("client_id")),
        subscription_filter_(config.GetSetting("subscription_id")),
        client_(
            {.name = "Azure Resource Manager",
             .base_url = config.GetSetting("endpoint"),
             .credential = http_client::CreateClientCredential(
                 http_client::BuildMicrosoftUrl(config.GetSetting("login_url"), tenant_, "token"),
                 client_id_, config.GetSecret("client_secret"),
                 GetOAuthScope(config.GetSetting("endpoint")))}) {}

  Result<CloudIdentity> GetIdentity(const Context& context) override {
    const Json subscriptions = TRY(ListSubscriptions(context));
    return CloudIdentity{
        .account = tenant_, .principal = client_id_, .details = {{"subscriptions", subscriptions}}};
  }

  Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visitor,
      const Context& context) override {
    const Json subscriptions = TRY(ListSubscriptions(context));
    // Azure returns an empty list to a service principal without a role, so an empty list does not
    // imply an empty tenant.
    if (subscriptions.empty()) {
      return MakeError(code::kForbidden, "The service principal has access to no subscription.",
                       {"Assign it the Reader role on each subscription to list."});
    }
    for (const Json& subscription : subscriptions) {
      const std::string id = GetString(subscription, "id");
      TRY(ForEachItem(
          Format("/subscriptions/{}/resources", PercentEncode(id)), "2021-04-01",
          [&](const Json& item) { return visitor(ParseResource(item, id)); }, context));
    }
    std::vector<std::string> coverage_gaps = {
        "Subscriptions and resources on which the service principal has no role are missing.",
        "Resource groups themselves, most child resources (such as subnets and blob containers) "
        "and Entra ID objects are not listed."};
    if (!subscription_filter_.empty()) {
      coverage_gaps.push_back(
          Format("Subscriptions other than {} were not searched.", subscription_filter_));
    }
    return coverage_gaps;
  }

 private:
  Result<> ForEachItem(const std::string& path, const std::string& api_version,
                       const std::function<Result<>(const Json&)>& visitor,
                       const Context& context) {
    const auto visit_page = [&](const Json& page) -> Result<bool> {
      for (const Json& item : GetMember(page, "value")) TRY(visitor(item));
      return true;
    };
    return client_.ForEachPage({.url = path, .query = {{"api-version", api_version}}},
                               {.token_field = "nextLink"}, visit_page, context);
  }

  Result<Json> ListSubscriptions(const Context& context) {
    Json subscriptions = Json::array();
    const auto collect_subscription = [&](const Json& item) -> Result<> {
      const std::string id = GetString(item, "subscriptionId");
      if (subscription_filter_.empty() || EqualsIgnoringCase(id, subscription_filter_)) {
        subscriptions.push_back({{"id", id},
                                 {"name", GetString(item, "displayName")},
                                 {"state", GetString(item, "state")}});
      }
      return {};
    };
    TRY(ForEachItem("/subscriptions", "2022-12-01", collect_subscription, context));
    if (subscriptions.empty() && !subscription_filter_.empty()) {
      return MakeError(code::kForbidden,
                       Format("The service principal has no access to the subscription {}.",
                              subscription_filter_),
                       {"Check subscription_id, and assign the Reader role on that subscription."});
    }
    return subscriptions;
  }

  std::string tenant_;
  std::string client_id_;
  std::string subscription_filter_;
  http_client::Client client_;
};

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  TRY(http_client::ValidateEndpoint(settings, "endpoint"));
  return http_client::ValidateEndpoints(settings, context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  return {{
      .type = "azure",
      .label = "Azure account",
      .keywords = {"resource manager", "subscription"},
      .settings =
          {{.name = "tenant_id",
            .label = "Tenant id",
            .help = "The Entra ID tenant of the service principal.",
            .required = true},
           {.name = "client_id",
            .label = "Client id",
            .help = "The service principal's application id. Requires the Reader role.",
            .required = true},
           {.name = "client_secret",
            .label = "Client secret",
            .help = "The secret's value, not its id.",
            .kind = SettingKind::kSecret,
            .required = true},
           {.name = "subscription_id",
            .label = "Subscription",
            .help = "Restricts the inventory to this subscription. Default: all accessible ones."},
           http_client::MakeEndpointSetting("endpoint", "Resource Manager URL",
                                            "https://management.azure.com"),
           http_client::MakeEndpointSetting("login_url", "Sign-in URL",
                                            http_client::kMicrosoftLoginUrl)},
      .syntax =
#include "connectors/azure/SYNTAX.md.inc"
          ,
      .open = [](const ConnectionConfig& config,
                 const Context&) -> Result<std::unique_ptr<CloudSession>> {
        return std::make_unique<AzureSession>(config);
      },
      .prepare = PrepareSettings,
  }};
}

}  // namespace penstock::connectors::azure
