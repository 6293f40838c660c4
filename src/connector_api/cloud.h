#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connector_api/session.h"

namespace penstock {

// The account and principal that a credential authenticates as.
struct CloudIdentity {
  std::string account;    // The AWS account, the Entra tenant or the Google Cloud project.
  std::string principal;  // An ARN, an application's id or a service account's address.
  Json details;           // Other provider-specific fields, as a JSON object.
};

// One row of a resource inventory. Fields that the provider does not report are empty.
struct CloudResource {
  std::string account;  // The AWS account, the Azure subscription or the Google Cloud project.
  std::string id;       // The provider's fully qualified resource name.
  std::string name;
  std::string service;
  std::string type;
  std::string region;
  std::string resource_group;
  Json tags;  // A JSON object, or null if there are no tags.
};

class CloudSession : public Session {
 public:
  static constexpr Category kCategory = Category::kCloud;

  [[nodiscard]] virtual Result<CloudIdentity> GetIdentity(const Context& context) = 0;

  // Calls `visit` for each resource on every page, and stops at the first error from `visit`.
  // Returns warnings that describe the resources that the inventory omits.
  [[nodiscard]] virtual Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visit, const Context& context) = 0;

  Result<ConnectionTestResult> TestConnection(const Context& context) final {
    const CloudIdentity identity = TRY(GetIdentity(context));
    return ConnectionTestResult{.message = "Signed in to " + identity.account + " as " +
                                           identity.principal + "."};
  }
};

}  // namespace penstock
