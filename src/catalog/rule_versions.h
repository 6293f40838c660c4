#pragma once

#include "catalog/catalog.h"

// The history of each connection's rules.
namespace penstock {

struct RuleVersion {
  int64_t version = 0;
  int64_t saved_at = 0;
  std::string user;
  std::string workspace;  // The name of the agent's workspace. Empty for a user's edit.
  std::string rules;
};

// Inserts `new_version` under the next version number, and deletes the versions beyond the
// retention limits. An agent's edit never evicts a user's edit. Call it in a transaction.
Result<> AddRuleVersion(Catalog& catalog, std::string_view connection_id,
                        const RuleVersion& new_version);

// Returns the versions newest first, with `rules` truncated to 200 characters.
Result<std::vector<RuleVersion>> ListRuleVersions(Catalog& catalog, std::string_view connection_id);

Result<std::optional<RuleVersion>> FindRuleVersion(Catalog& catalog, std::string_view connection_id,
                                                   int64_t version);

}  // namespace penstock
