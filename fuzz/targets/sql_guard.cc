// Input: a statement. Each input runs in every dialect.

#include "connectors/registry.h"
#include "sql/guard.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

void CheckProperties(std::string_view input_text, const sql::Dialect& dialect) {
  if (!sql::CheckReadOnly(input_text, dialect)) return;
  const std::string text(input_text);
  const auto statements = sql::SplitStatements(text, dialect);
  RequireProperty(statements && statements->size() == 1, "accepted text is one statement", text);
  RequireProperty(!sql::CheckReadOnly(text + "\n;DELETE FROM t", dialect),
                  "an appended write is rejected", text);
  RequireProperty(!sql::CheckReadOnly("DELETE FROM t;" + text, dialect),
                  "a prepended write is rejected", text);
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  static const auto kDialects = ListSqlDialects();
  for (const sql::Dialect* dialect : kDialects) CheckProperties(input.remaining(), *dialect);
}

}  // namespace penstock::fuzz
