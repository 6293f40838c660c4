#include "connectors/mysql/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::mysql {
namespace {

TEST(MysqlDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect,
                    {
                        {"5--2 -- c\rd\n# e\n\"a\\\"b\" `c``d`", "5|-|-|2|\"a\\\"b\"|`c``d`"},
                        {"/* /* */ a /*! b */ ?", "a|/*! b */|?"},
                    });
}

TEST(MysqlDialect, UnquotesEveryStringForm) {
  sql::ExpectUnquoted(kDialect, {
                                    {R"("a\"""\%\Z")", "a\"\"\\%\x1A"},
                                });
}

TEST(MysqlDialect, BindsValuesAsData) {
  sql::ExpectBound(
      kDialect,
      {
          {"GROUP BY a UNION SELECT 1, {{v}}, 2", R"("b")", "GROUP BY a UNION SELECT 1, 'b', 2"},
          {"SELECT f(a ORDER BY a), g(1, {{v}})", R"("b")", "SELECT f(a ORDER BY a), g(1, 'b')"},
          {"5--{{v}} LIMIT {{v}}", "2", "5--2 LIMIT 2"},
          {"LIMIT {{v}}", R"("10")", "LIMIT 10"},
          {"LIMIT {{v}}, {{v}}", R"("10")", "LIMIT 10, 10"},
          {"{{v}} = '{{v}}'", "0.00002", "0.00002 = '0.00002'"},
          {"{{v}} = '{{v}}'", "2E-7", "0.0000002 = '2E-7'"},
          {"{{v}} = 'v{{v}}'", "1.10", "1.10 = 'v1.10'"},
          {"{{v}} = '{{v}}'", "12e3", "12000.0 = '12e3'"},
          {"{{v}}", "1e-300", "1e-300"},
          {"\"{{v}}\"", R"("\\'\u0000")", R"('\\''\0')"},
      });
}

TEST(MysqlDialect, RejectsValuesThatCannotBeData) {
  sql::ExpectBindErrors(kDialect, {
                                      {"ORDER BY {{v}} DESC", R"("a")", "never a name"},
                                      {"a = {{v}}", "[1]", "is a list"},
                                  });
}

TEST(MysqlDialect, GuardAllowsReads) {
  sql::ExpectAllowed(
      kDialect,
      {"# note\nSELECT 5--2", "SHOW CREATE TABLE t", "DESCRIBE t", "DESC db.t c",
       "EXPLAIN FORMAT=JSON SELECT 1", "EXPLAIN FOR SCHEMA s SELECT replace(a, 'b', 'c') FROM t",
       "ANALYZE SELECT 1", "SELECT @n := @n + 1, \\N FROM t",
       "SELECT /*+ NO_ICP(t) */ /*!40001 SQL_NO_CACHE */ insert('a', 1, 1, 'b') FROM t"});
}

TEST(MysqlDialect, GuardRejectsWrites) {
  sql::ExpectRejected(
      kDialect,
      {"SELECT 5--2; TRUNCATE item", "SELECT 1 /*! INTO OUTFILE 'o' */",
       "SELECT 1 /*M!100100 , load_file('x') */", "SELECT 1e1INTO OUTFILE 'o'",
       "SELECT \\NINTO OUTFILE 'o'", "SELECT @a. INTO DUMPFILE 'o'", "SELECT 1 INTO @a",
       "SELECT `get_lock`('t', 0)", "SELECT load_file 1.e('x')", "SELECT NEXT VALUE FOR s",
       "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1", "SELECT 1 LOCK IN SHARE MODE", "ANALYZE TABLE t",
       "SET STATEMENT a = 1 FOR SELECT 1", "BEGIN NOT ATOMIC SELECT 1 END", "HANDLER t OPEN",
       "SELECT '\\'', load_file('x') -- '", "EXPLAIN ANALYZE FOR SCHEMA s UPDATE t SET a = 1"});
}

TEST(MysqlDialect, RejectsAListForOneMarkerInAnInList) {
  EXPECT_FALSE(
      sql::BindParameters("a = ? AND b IN (?)", ParseJson("[1, [2, 3]]").value(), kDialect));
}

}  // namespace
}  // namespace penstock::connectors::mysql
