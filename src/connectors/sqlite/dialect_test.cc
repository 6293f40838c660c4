#include "connectors/sqlite/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::sqlite {
namespace {

TEST(SqliteDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect, {
                                  {"[a'b] $a(') ?2 :n x'00'", "[a'b]|$a(')|?2|:n|x'00'"},
                              });
}

TEST(SqliteDialect, UnquotesEveryStringForm) {
  sql::ExpectUnquoted(kDialect, {
                                    {"[a\"b]", "a\"b"},
                                });
}

TEST(SqliteDialect, BindsValuesAsData) {
  sql::ExpectBound(
      kDialect,
      {
          {"a IS DISTINCT FROM {{v}} ORDER BY a = {{v}}, f(a, {{v}}), {{v}} = a", R"("b")",
           "a IS DISTINCT FROM 'b' ORDER BY a = 'b', f(a, 'b'), 'b' = a"},
          {"a LIKE '%{{v}}'", R"("a_b")", R"(a LIKE '%a\_b' ESCAPE '\')"},
          {"a > DATE '{{v}}'", R"("2031-05-06")", "a > '2031-05-06'"},
          {"x{{v}}", R"("00")", "x '00'"},
          {"{{v}}", R"("a\u0000")", "CAST(X'6100' AS TEXT)"},
          {"FROM a, f(1, {{v}}) JOIN (SELECT 1, {{v}}) ON b IN (1, {{v}}) LIMIT 1, {{v}}", R"("2")",
           "FROM a, f(1, '2') JOIN (SELECT 1, '2') ON b IN (1, '2') LIMIT 1, 2"},
          {"SELECT (SELECT 1 FROM a), {{v}} FROM (VALUES (1), ({{v}}))", "2",
           "SELECT (SELECT 1 FROM a), 2 FROM (VALUES (1), (2))"},
          {"a IN {{v}}", "[1]", "a IN (1)"},
      });
}

TEST(SqliteDialect, RejectsValuesThatCannotBeData) {
  sql::ExpectBindErrors(
      kDialect,
      {
          {"GROUP BY f(a), '{{v}}'", R"("a")", "never a name"},
          {"SELECT * FROM {{v}}", R"("a")", "never a name"},
          {"SELECT * FROM a, {{v}}", R"("b")", "never a name"},
          {"SELECT * FROM (SELECT 1) JOIN a ON f(x, y), (('{{v}}'))", R"("b")", "never a name"},
          {"SELECT * FROM a JOIN b USING (id, {{v}})", R"("c")", "never a name"},
          {"SELECT * FROM 'sales_{{v}}'", "2031", "never a name"},
          {"SELECT 1 IN {{v}}", R"("a")", "never a name"},
          {"SELECT t.{{v}}", R"("a")", "never a name"},
          {"x'{{v}}'", "1", "binary string"},
          {"a LIKE '%{{v}}' || b", R"("%")", "cannot escape"},
      });
}

TEST(SqliteDialect, GuardAllowsReads) {
  sql::ExpectAllowed(kDialect,
                     {"PRAGMA table_info(item)", "PRAGMA main.user_version",
                      "EXPLAIN QUERY PLAN SELECT 1", "SELECT * FROM pragma_table_info('item')"});
}

TEST(SqliteDialect, GuardRejectsWrites) {
  sql::ExpectRejected(
      kDialect,
      {"PRAGMA application_id(77)", "PRAGMA main.user_version = 1", "PRAGMA optimize",
       "EXPLAIN PRAGMA query_only = 0", "ATTACH 'x' AS y", "VACUUM INTO 'x'",
       "SELECT [load_extension]('x')", "SELECT * FROM 'pragma_optimize'",
       "SELECT $a('), load_extension('x') --'", "WITH z AS (SELECT 1) REPLACE INTO t SELECT 1"});
}

TEST(SqliteDialect, AcceptsAListAsJsonText) {
  EXPECT_TRUE(sql::BindParameters("a IN (?1) AND b IN (SELECT value FROM json_each(?2))",
                                  ParseJson("[1, [2, 3]]").value(), kDialect));
}

}  // namespace
}  // namespace penstock::connectors::sqlite
