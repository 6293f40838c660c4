#include "connectors/trino/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::trino {
namespace {

TEST(TrinoDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect, {
                                  {"\n'a", "The string that begins on line 2 is never closed."},
                              });
}

TEST(TrinoDialect, GuardAllowsReads) {
  sql::ExpectAllowed(kDialect, {"SHOW CATALOGS", "DESCRIBE t", "EXPLAIN (TYPE IO) SELECT 1",
                                "EXPLAIN SHOW TABLES"});
}

TEST(TrinoDialect, GuardRejectsWrites) {
  sql::ExpectRejected(kDialect, {"EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1", "USE a",
                                 "EXECUTE IMMEDIATE 'SELECT 1'",
                                 "SELECT * FROM TABLE(pg.\"system\".query(query => 'x'))"});
}

}  // namespace
}  // namespace penstock::connectors::trino
