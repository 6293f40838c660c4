#include "connectors/salesforce/dialect.h"

#include "sql/dialect_testing.h"

namespace penstock::connectors::salesforce {
namespace {

TEST(SoqlDialect, TokenizesLikeTheServer) {
  sql::ExpectTokens(kDialect, {
                                  {"'a\\'b' -- c", "'a\\'b'"},
                              });
}

TEST(SoqlDialect, BindsValuesAsData) {
  sql::ExpectBound(kDialect,
                   {
                       {"a > {{v}} AND b > DATE '{{v}}' AND c = '{{v}}'", R"("2031-05-06")",
                        "a > 2031-05-06 AND b > 2031-05-06 AND c = '2031-05-06'"},
                       {"a LIKE '\\_{{v}}%'", R"("'%")", R"(a LIKE '\_\'\%%')"},
                       {"WHERE a.b NOT IN ({{v}})", "[]", "WHERE Id != NULL"},
                   });
}

TEST(SoqlDialect, RejectsValuesThatCannotBeData) {
  sql::ExpectBindErrors(kDialect, {
                                      {"'\\{{v}}'", R"("'")", "backslash"},
                                      {"a > DATE '{{v}}'", R"("1 OR b")", "not a date"},
                                      {"a = {{v}}", "[1]", "is a list"},
                                      {"a != {{v}}", "[1]", "is a list"},
                                  });
}

TEST(SoqlDialect, GuardAllowsReads) {
  sql::ExpectAllowed(
      kDialect, {"SELECT Id, (SELECT Id FROM Contacts) FROM Account WHERE Name = 'for update'"});
}

TEST(SoqlDialect, GuardRejectsWrites) {
  sql::ExpectRejected(kDialect,
                      {"SELECT Id FROM A FOR UPDATE", "SELECT Id FROM A FOR VIEW", "DELETE FROM A",
                       "SELECT Id FROM A FOR REFERENCE", "SELECT Id FROM A UPDATE TRACKING"});
}

}  // namespace
}  // namespace penstock::connectors::salesforce
