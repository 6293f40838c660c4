#include "connectors/bigquery/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::bigquery {
namespace {

TEST(BigQueryDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect,
                    {
                        {R"('''a'b''' r"\"" `a\`b` @p # c)", R"('''a'b'''|r"\""|`a\`b`|@p)"},
                    });
}

TEST(BigQueryDialect, UnquotesEveryStringForm) {
  sql::ExpectUnquoted(kDialect, {
                                    {R"(r'''a\n''')", "a\\n"},
                                });
}

TEST(BigQueryDialect, BindsValuesAsData) {
  sql::ExpectBound(kDialect, {
                                 {"r'{{v}}'", R"("'\n")", R"('\'\n')"},
                             });
}

TEST(BigQueryDialect, GuardAllowsReads) {
  sql::ExpectAllowed(kDialect, {"FROM `a.b` |> SET x = 1 |> DROP y", "SELECT '''a;b'''"});
}

TEST(BigQueryDialect, GuardRejectsWrites) {
  sql::ExpectRejected(kDialect,
                      {"EXPORT DATA AS SELECT 1", "FROM t |> INSERT INTO u", "DECLARE x INT64"});
}

}  // namespace
}  // namespace penstock::connectors::bigquery
