#include "sql/duckdb_dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::sql {
namespace {

TEST(DuckdbDialect, TokenizesLikeTheServer) {
  ExpectTokens(kDuckdbDialect,
               {
                   {"/* /* */", "The comment that begins on line 1 is never closed."},
               });
}

TEST(DuckdbDialect, BindsValuesAsData) {
  ExpectBound(kDuckdbDialect,
              {
                  {"FROM '{{v}}'", R"("a.csv")", "FROM 'a.csv'"},
                  {"SELECT {{v}}; SELECT '{{v}}'", "true", "SELECT TRUE; SELECT 'true'"},
              });
}

TEST(DuckdbDialect, GuardAllowsReads) {
  ExpectAllowed(kDuckdbDialect, {"FROM t", "SUMMARIZE t", "UNPIVOT t ON a INTO NAME n VALUE v"});
}

TEST(DuckdbDialect, GuardRejectsWrites) {
  ExpectRejected(kDuckdbDialect, {"COPY t TO 'x'", "FROM query('SELECT 1')", "INSTALL httpfs"});
}

TEST(SplitStatements, OmitsEmptyStatements) {
  const std::vector<std::string_view> expected = {"a ';'", "b /* ; */ c"};
  EXPECT_EQ(SplitStatements("; a ';';; b /* ; */ c; -- d", kDuckdbDialect).value(), expected);
}

}  // namespace
}  // namespace penstock::sql
