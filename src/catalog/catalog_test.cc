#include "catalog/catalog.h"

#include <gtest/gtest.h>

#include <array>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class CatalogTest : public CatalogFixture {
 protected:
  bool HasUser(std::string_view name) { return FindUser(catalog_, name).value().has_value(); }
};

TEST_F(CatalogTest, RollsBackFailedTransactionAndItsCachedLookups) {
  const Result<> result = catalog_.RunTransaction([&]() -> Result<> {
    TRY(SaveUser(catalog_, {.name = "carol"}));
    EXPECT_TRUE(HasUser("carol"));
    return MakeError(code::kUsage, "Expected by the test.");
  });
  EXPECT_EQ(GetOutcome(result), code::kUsage);
  EXPECT_FALSE(HasUser("carol"));
}

TEST_F(CatalogTest, RollsBackOnlyTheFailedNestedTransaction) {
  ASSERT_TRUE(catalog_.RunTransaction([&]() -> Result<> {
    TRY(SaveUser(catalog_, {.name = "outer"}));
    EXPECT_FALSE(catalog_.RunTransaction([&]() -> Result<> {
      TRY(SaveUser(catalog_, {.name = "inner"}));
      return MakeError(code::kUsage, "Expected by the test.");
    }));
    return {};
  }));
  EXPECT_TRUE(HasUser("outer"));
  EXPECT_FALSE(HasUser("inner"));
}

TEST_F(CatalogTest, ReportsUniqueViolationAsAlreadyExists) {
  AddWorkspace("main", "alice");
  EXPECT_EQ(GetOutcome(SaveWorkspace(
                catalog_, {.id = "ws.2", .name = "MAIN", .path = "/other", .owner = "bob"})),
            code::kAlreadyExists);
}

TEST_F(CatalogTest, RunsStatementFromItsOwnRowCallback) {
  constexpr std::string_view kSql = "SELECT name FROM users ORDER BY name";
  size_t inner_row_count = 0;
  ASSERT_TRUE(catalog_.ForEachRow(kSql, {}, [&](const Row& /*row*/) {
    inner_row_count += catalog_.QueryAll(kSql, {}, ReadFirstColumnText).value().size();
  }));
  EXPECT_EQ(inner_row_count, 9);
}

TEST_F(CatalogTest, CommitsDeferredWritesAfterOneFails) {
  catalog_.DeferWrite([] { return Result<>(MakeError(code::kUsage, "Expected by the test.")); });
  catalog_.DeferWrite([&] { return SaveUser(catalog_, {.name = "carol"}); });
  catalog_.FlushDeferredWrites();
  EXPECT_TRUE(FindUser(*catalog_.OpenReader().value(), "carol").value());
}

TEST(CatalogMigration, AppliesOnlyNewScriptsAndRejectsNewerFormat) {
  const TemporaryDirectory directory;
  const fs::path path = directory.path() / "test.sqlite";
  constexpr std::array kScripts = {"CREATE TABLE t (a)", "INSERT INTO t VALUES ('migrated')"};
  const auto first_script = std::span(kScripts).first(1);
  ASSERT_TRUE(Catalog::Open(path, first_script));
  ASSERT_TRUE(Catalog::Open(path, kScripts));
  EXPECT_EQ(Catalog::Open(path, kScripts)
                .value()
                ->QueryAll("SELECT a FROM t", {}, ReadFirstColumnText)
                .value(),
            std::vector<std::string>{"migrated"});
  EXPECT_EQ(GetOutcome(Catalog::Open(path, first_script)), "catalog_too_new");
}

TEST(CatalogMigration, RollsBackFailedScript) {
  const TemporaryDirectory directory;
  const fs::path path = directory.path() / "test.sqlite";
  EXPECT_FALSE(
      Catalog::Open(path, std::array{"CREATE TABLE t (a); INSERT INTO missing VALUES (1)"}));
  EXPECT_TRUE(Catalog::Open(path, std::array{"CREATE TABLE t (a)"}));
}

}  // namespace
}  // namespace penstock
