#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"

namespace penstock {

// The kind of access that a call requires. Each connector category maps these to its grants.
enum class Permission {
  kTest,
  kDescribe,
  kQuery,
  kBrowse,
  kBrowseDetailed,
  kDownload,
  kUpload,
  kIdentity,
  kInventory,
};

// These return every grant of `category`, and the grants that a new connection starts with.
std::vector<std::string> ListGrants(Category category);
std::vector<std::string> GetDefaultGrants(Category category);

// Returns the grants that `permission` requires, or an empty list if `category` does not support
// it.
std::vector<std::string_view> GetRequiredGrants(Category category, Permission permission);

std::string_view GetCapabilityName(Permission permission);

// Returns the capability names that `grants` allow, starting with `test`.
std::vector<std::string> ListCapabilities(Category category,
                                          const std::vector<std::string>& grants);

}  // namespace penstock
