#include "connectors/registry.h"

#include <random>

#include "base/text.h"
#include "sql/dialect_testing.h"

namespace penstock {
namespace {

TEST(Registry, RejectsDuplicateTypeName) {
  const ConnectorSpec specs[] = {{.type = "first"}, {.type = "second"}, {.type = "first"}};
  EXPECT_TRUE(CheckUniqueTypeNames(std::span(specs).first(2)));
  EXPECT_EQ(CheckUniqueTypeNames(specs).error_or(Error{}).message,
            "The connector type name or alias \"first\" is declared more than once.");
}

TEST(Registry, RejectsAliasOfAnotherType) {
  const ConnectorSpec specs[] = {{.type = "first"}, {.type = "second", .aliases = {"first"}}};
  EXPECT_FALSE(CheckUniqueTypeNames(specs));
}

TEST(Registry, DerivesCategoryFromSessionInterface) {
  EXPECT_EQ(FindConnector("postgres").value()->category, Category::kDatabase);
  EXPECT_EQ(FindConnector("sftp").value()->category, Category::kStorage);
  EXPECT_EQ(FindConnector("aws").value()->category, Category::kCloud);
}

// These tests run for DuckDB's dialect and for that of every registered connector.
class EveryDialect : public testing::TestWithParam<const sql::Dialect*> {
 protected:
  const sql::Dialect& dialect_ = *GetParam();
};

INSTANTIATE_TEST_SUITE_P(Registry, EveryDialect, testing::ValuesIn(ListSqlDialects()),
                         [](const auto& info) { return ToSnakeCase(info.param->name); });

TEST_P(EveryDialect, GuardAllowsReads) {
  sql::ExpectAllowed(
      dialect_, {"-- weekly\n/* v2 */\nSELECT 3; -- done", "(SELECT 1) UNION (SELECT 2)",
                 "SELECT 'drop table t' AS nextval, t.update, substring(a FROM 1 FOR share) FROM t",
                 "SELECT CAST(a AS TIMESTAMP WITH TIME ZONE), replace(a, 'b', 'c') FROM t",
                 "SELECT * FROM t PIVOT (sum(a) FOR share IN (1, 2))"});
  if (!sql::IsListed(dialect_.guard.query_keywords, "with")) return;
  sql::ExpectAllowed(dialect_,
                     {"WITH a AS (SELECT 4 AS n) SELECT replace(n, 'x;', 'y') FROM a",
                      "WITH RECURSIVE merge(n) AS (SELECT 1), call AS (SELECT 2) (SELECT 1)",
                      "EXPLAIN WITH a AS (SELECT 1) SELECT * FROM a"});
}

TEST_P(EveryDialect, GuardRejectsWrites) {
  sql::ExpectRejected(
      dialect_,
      {"INSERT INTO t VALUES (1)", "/* hi */ TRUNCATE item", "SELECT 1; ROLLBACK", "CALL p()",
       "SET a = 1", "BEGIN", "(DELETE FROM t)", "WITH z AS (SELECT 2) UPDATE item SET qty = 0",
       "WITH z AS (UPDATE item SET qty = 0 RETURNING 1) SELECT 1",
       "SELECT * FROM (WITH z AS (SELECT 1) DELETE FROM t) x", "EXPLAIN DELETE FROM t",
       "EXPLAIN ANALYZE WITH z AS (SELECT 1) INSERT INTO t SELECT 1", "SELECT * FROM t FOR UPDATE",
       "CREATE TABLE t AS SELECT 1"});
}

TEST_P(EveryDialect, GuardRejectsEmptyStatement) {
  EXPECT_EQ(sql::CheckReadOnly("; -- nothing", dialect_).error_or(Error{}).code,
            code::kInvalidInput);
}

TEST_P(EveryDialect, QuotedTextIsOneTokenWithTheSameValue) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): failures must be reproducible.
  const std::string_view alphabet = "'\"`\\\n\r$-/*{}% an0[]";
  for (int iteration = 0; iteration < 500; ++iteration) {
    std::string text = "x";
    while (random() % 8 != 0) text.insert(random() % 2, 1, alphabet[random() % alphabet.size()]);
    std::vector<std::string> quoted_forms = {sql::QuoteString(text, dialect_)};
    if (!dialect_.grammar.name_quotes.empty())
      quoted_forms.push_back(sql::QuoteName(text, dialect_));
    for (const std::string& quoted : quoted_forms) {
      const auto tokens = sql::Lex(quoted, dialect_).value();
      ASSERT_EQ(tokens.size(), 1) << quoted;
      ASSERT_EQ(sql::Unquote(tokens[0], dialect_), text) << quoted;
    }
  }
}

TEST_P(EveryDialect, WarnsOfUnusedParameter) {
  EXPECT_EQ(sql::BindTestValue("SELECT 1 -- {{ v }}", "1", dialect_)->warnings.size(), 1);
  EXPECT_TRUE(sql::BindTestValue("SELECT {{ v }}", "1", dialect_)->warnings.empty());
}

// `IsListed` reads the characters on both sides of a match, and `Unquote` indexes `characters`.
TEST_P(EveryDialect, ListsAreWellFormed) {
  const sql::GuardRules& guard = dialect_.guard;
  for (const sql::WordList words :
       {dialect_.grammar.string_prefixes, guard.query_keywords, guard.report_keywords,
        guard.explain_keywords, guard.denied_functions, guard.allowed_functions}) {
    EXPECT_TRUE(words.empty() || (words.starts_with(' ') && words.ends_with(' '))) << words;
    EXPECT_EQ(words, ToLower(words));
  }
  EXPECT_EQ(dialect_.grammar.escapes.letters.size(), dialect_.grammar.escapes.characters.size());
}

}  // namespace
}  // namespace penstock
