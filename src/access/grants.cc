#include "access/grants.h"

#include <array>

#include "base/text.h"

namespace penstock {
namespace {

struct GrantRule {
  Category category;
  std::string_view grant;
  Permission permission;
};

constexpr auto kGrantRules = std::to_array<GrantRule>({
    {Category::kDatabase, "schema", Permission::kDescribe},
    {Category::kDatabase, "sample", Permission::kQuery},
    {Category::kStorage, "list", Permission::kBrowse},
    {Category::kStorage, "list", Permission::kBrowseDetailed},
    {Category::kStorage, "metadata", Permission::kBrowseDetailed},
    {Category::kStorage, "metadata", Permission::kDescribe},
    {Category::kStorage, "read", Permission::kDownload},
    {Category::kStorage, "read", Permission::kQuery},
    {Category::kStorage, "write", Permission::kUpload},
    {Category::kCloud, "identity", Permission::kIdentity},
    {Category::kCloud, "inventory", Permission::kInventory},
});

void AppendUnique(std::vector<std::string>& list, std::string_view item) {
  if (!ContainsString(list, item)) list.emplace_back(item);
}

}  // namespace

std::vector<std::string> ListGrants(Category category) {
  std::vector<std::string> grants;
  for (const GrantRule& rule : kGrantRules) {
    if (rule.category == category) AppendUnique(grants, rule.grant);
  }
  return grants;
}

std::vector<std::string> GetDefaultGrants(Category category) {
  std::vector<std::string> grants = ListGrants(category);
  std::erase(grants, "write");
  return grants;
}

std::vector<std::string_view> GetRequiredGrants(Category category, Permission permission) {
  std::vector<std::string_view> grants;
  for (const GrantRule& rule : kGrantRules) {
    if (rule.category == category && rule.permission == permission) grants.push_back(rule.grant);
  }
  return grants;
}

std::string_view GetCapabilityName(Permission permission) {
  // Indexed by `Permission`.
  constexpr std::array kCapabilityNames = {"test",     "describe", "query",    "browse",   "browse",
                                           "download", "upload",   "identity", "inventory"};
  static_assert(kCapabilityNames.size() == static_cast<size_t>(Permission::kInventory) + 1);
  return kCapabilityNames[static_cast<size_t>(permission)];
}

std::vector<std::string> ListCapabilities(Category category,
                                          const std::vector<std::string>& grants) {
  std::vector<std::string> capabilities = {"test"};
  for (const GrantRule& rule : kGrantRules) {
    const auto is_granted = [&](std::string_view grant) { return ContainsString(grants, grant); };
    if (rule.category == category &&
        std::ranges::all_of(GetRequiredGrants(category, rule.permission), is_granted)) {
      AppendUnique(capabilities, GetCapabilityName(rule.permission));
    }
  }
  return capabilities;
}

}  // namespace penstock
