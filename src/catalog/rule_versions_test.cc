#include "catalog/rule_versions.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

using RuleVersionTest = CatalogFixture;

TEST_F(RuleVersionTest, RetainsUserVersionDuringBurstOfAgentEdits) {
  const Connection connection = AddConnection({.name = "shop", .owner = "alice"});
  AddRuleVersion(catalog_, connection.id, {.user = "alice", .rules = "user rules"}).value();
  constexpr int64_t kAgentEditCount = 100;
  for (int64_t index = 1; index <= kAgentEditCount; ++index) {
    AddRuleVersion(catalog_, connection.id,
                   {.saved_at = index, .workspace = "main", .rules = "agent rules"})
        .value();
  }
  const auto versions = ListRuleVersions(catalog_, connection.id).value();
  EXPECT_LE(versions.size(), 31);
  EXPECT_EQ(versions.front().version, kAgentEditCount + 1);
  EXPECT_EQ(versions.back().rules, "user rules");
}

}  // namespace
}  // namespace penstock
