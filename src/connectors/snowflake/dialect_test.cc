#include "connectors/snowflake/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::snowflake {
namespace {

TEST(SnowflakeDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect, {
                                  {"$$'$$ // c\n system$a", "$$'$$|system$a"},
                              });
}

TEST(SnowflakeDialect, GuardAllowsReads) {
  sql::ExpectAllowed(kDialect, {"SELECT SYSTEM$TYPEOF(1), v:into FROM IDENTIFIER('db.t')",
                                "DESC TABLE t", "EXPLAIN USING JSON SELECT 1"});
}

TEST(SnowflakeDialect, GuardRejectsWrites) {
  sql::ExpectRejected(kDialect,
                      {"SELECT SYSTEM$ABORT_SESSION(1)", "SELECT s.NEXTVAL",
                       "SELECT s.\u00A0nextval\u00A0", "SELECT IDENTIFIER('s.nextval')",
                       "SELECT * FROM TABLE(GETNEXTVAL(s))", "SELECT IDENTIFIER('system$wait')(1)",
                       "WITH p AS PROCEDURE() RETURNS TABLE() AS $$ x $$ CALL p()",
                       "SELECT 1 ->> DROP TABLE t", "SELECT 1 // '\n, s.nextval -- '"});
}

}  // namespace
}  // namespace penstock::connectors::snowflake
