#include "connectors/pg/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::pg {
namespace {

TEST(PostgresDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect,
                    {
                        {"a /* /* ; */ */ $t$ $$; $t$ \"p;q\" -- c\rb", "a|$t$ $$; $t$|\"p;q\"|b"},
                        {R"('\' E'\'' a$$b $1 ? 1.5e3into)", R"('\'|E'\''|a$$b|$1|?|1.5e3|into)"},
                        {"E'a' -- c\n'\\' b' c", "E'a' -- c\n'\\' b'|c"},
                        {"U&\"a\" /**/ UESCAPE '!' (", "U&\"a\" /**/ UESCAPE '!'|("},
                        {"{{ a }} {{1}}", "{{ a }}|{|{|1|}|}"},
                    });
}

TEST(PostgresDialect, UnquotesEveryStringForm) {
  sql::ExpectUnquoted(kDialect, {
                                    {"''''", "'"},
                                    {R"(E'\x41\101\u00e9\n\q')", "AAé\nq"},
                                    {"'a'\n'b'", "ab"},
                                    {"$x$a'b$x$", "a'b"},
                                    {R"(U&"\0061\+000062\\\D83D\DC22")", "ab\\🐢"},
                                    {"u&\"!0061\" uescape E'\\x21'", "a"},
                                });
}

TEST(PostgresDialect, BindsValuesAsData) {
  sql::ExpectBound(kDialect,
                   {
                       {"a = {{ v }}", R"("x' OR '1")", "a = 'x'' OR ''1'"},
                       {"a = '{{v}}'", R"("\\'")", R"(a = E'\\''')"},
                       {"$t${{v}}$t$", R"("$t$")", "'$t$'"},
                       {"5-{{v}}", "-3", "5-(-3)"},
                       {"{{v}}", "12345678901234567890.123", "12345678901234567890.123"},
                       {"DATE '{{ v }}'", R"("2031-05-06")", "DATE '2031-05-06'"},
                       {"a = DATE '{{ v }}'", "null", "a = NULL"},
                       {"a IN ({{ v }})", R"([1, "b", null])", "a IN (1, 'b', NULL)"},
                       {"(a, b) IN {{ v }}", "[[1, 2]]", "(a, b) IN ((1, 2))"},
                       {"a NOT IN ({{ v }})", "[]", "a NOT IN (NULL) IS NOT FALSE"},
                       {"f({{ v }})", "[1, 2]", "f((ARRAY[1, 2]))"},
                       {"a = ANY({{ v }})", R"(["b'", "c"])", R"(a = ANY('{"b''","c"}'))"},
                       {"ARRAY[{{ v }}]", "[1, 2]", "ARRAY[1, 2]"},
                       {"'{{1,2},{3,4}}' -- {{ x }}", "1", "'{{1,2},{3,4}}' -- {{ x }}"},
                       {"a LIKE '%{{v}}%'", R"("5%")", R"(a LIKE E'%5\\%%')"},
                       {"a LIKE '{{v}}'", R"("5%")", "a LIKE '5%'"},
                       {"a LIKE '{{v}}%' ESCAPE '!'", R"("!_")", "a LIKE '!!!_%' ESCAPE '!'"},
                       {"{{v}}", R"({"$bytes": "00ff"})", "decode('00ff', 'hex')"},
                       {"{{v}}", R"({"a": 1})", R"('{"a":1}')"},
                   });
}

TEST(PostgresDialect, RejectsValuesThatCannotBeData) {
  sql::ExpectBindErrors(kDialect,
                        {
                            {"{{ other }}", "1", "\"other\", which is missing. Received: v"},
                            {"'{{ other }}'", "1", "which is missing"},
                            {"\"{{ v }}\"", "1", "never a name"},
                            {"{{v}}", R"("\u0000")", "NUL"},
                            {"{{v}}\n'\\'", R"("\\")", "adjacent to a string"},
                            {"'a{{v}}'", "null", "is null"},
                        });
}

TEST(PostgresDialect, GuardAllowsReads) {
  sql::ExpectAllowed(
      kDialect,
      {"VALUES (1)", "TABLE t", "SHOW work_mem", "EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1",
       "EXPLAIN (SELECT 1)", "SELECT 1 AS into, t.into, delete FROM t",
       "SELECT l.lo_revenue, pg_sleep(0), pg_stat_get_numscans(1) FROM lineorder l",
       "SELECT 'x;y', $t$;$t$, 1 AS \"p;q\" /* ; /* ; */ */", "SELECT 'nextval(1)'",
       "SELECT * FROM crosstab('SELECT 1', $$SELECT 'a'$$) AS t(a int)"});
}

TEST(PostgresDialect, GuardRejectsWrites) {
  sql::ExpectRejected(kDialect,
                      {"SELECT * INTO b FROM a",
                       "SELECT 1 AS as INTO b",
                       "SELECT 1. INTO b",
                       "EXPLAIN (ANALYZE) UPDATE item SET qty = 0",
                       "EXPLAIN ANALYZE EXECUTE p",
                       "COPY t TO PROGRAM 'x'",
                       "ANALYZE t",
                       "LOAD 'x'",
                       "DO $$ $$",
                       "SELECT 1 FOR KEY SHARE",
                       "SELECT * FROM pg_ls_dir('.')",
                       "SELECT pg_catalog . \"pg_read_file\" /**/ ('x')",
                       "SELECT U&\"pg_read_f\\0069le\"('x')",
                       "SELECT U&\"s!0065tval\" UESCAPE '!' ('s', 1)",
                       "SELECT ('x'::text).pg_read_file",
                       "SELECT f.pg_read_file FROM lower('x') f",
                       "SELECT E'a'\n'\\'', set_config('a', 'b', false) --'",
                       "SELECT 1 --\r, nextval('s')",
                       "WITH RECURSIVE a AS (SELECT 1) SEARCH DEPTH FIRST BY n SET o DELETE FROM t",
                       "SELECT * FROM crosstab('SELECT lo_import(''x'')')",
                       "SELECT crosstab('a' || 'b')",
                       "SELECT query_to_xml('SELECT 1', true, true, '')",
                       "SELECT dblink_exec('', '')"});
}

TEST(PostgresDialect, PassesAnArrayAsPositionalValues) {
  const char* text = "SELECT 'ok? $2', a ? 'b', $1, $2";
  const Json params = ParseJson(R"([6, ["a\"", null]])").value();
  const auto statement = sql::BindParameters(text, params, kDialect).value();
  EXPECT_EQ(statement.text, text);
  EXPECT_EQ(statement.values.at(0).kind, sql::Value::Kind::kInteger);
  EXPECT_EQ(statement.values.at(1).text, R"({"a\"",NULL})");
}

TEST(PostgresDialect, RejectsAListForOneMarkerInAnInList) {
  EXPECT_FALSE(
      sql::BindParameters("b IN ($2) AND a = $1", ParseJson("[1, [2, 3]]").value(), kDialect));
}

}  // namespace
}  // namespace penstock::connectors::pg
