#include "connectors/sqlite/authorizer.h"

#include <sqlite3.h>

#include "base/text.h"
#include "connectors/sqlite/dialect.h"

namespace penstock::connectors::sqlite {
namespace {

bool IsAllowed(int action, std::string_view first_argument, const char* second_argument) {
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
      return true;
    case SQLITE_FUNCTION:
      return !EqualsIgnoringCase(second_argument, "load_extension") &&
             !EqualsIgnoringCase(second_argument, "fts3_tokenizer");
    case SQLITE_PRAGMA:
      return IsReadOnlyPragma(ToLower(first_argument), second_argument != nullptr);
    // Opening a virtual table prepares, but does not run, writes to the schema and to an R-tree's
    // shadow tables. The user's statement must still be read-only, and the file is opened
    // read-only.
    case SQLITE_INSERT:
    case SQLITE_UPDATE:
    case SQLITE_DELETE:
      return first_argument == "sqlite_master" || first_argument.ends_with("_node") ||
             first_argument.ends_with("_rowid") || first_argument.ends_with("_parent");
    default:
      return false;
  }
}

}  // namespace

int AuthorizeAction(void* denied_action, int action, const char* first_argument,
                    const char* second_argument, const char* /*schema*/,
                    const char* /*trigger_or_view*/) {
  const std::string_view subject = first_argument == nullptr ? "" : first_argument;
  if (IsAllowed(action, subject, second_argument)) return SQLITE_OK;
  std::string& description = *static_cast<std::string*>(denied_action);
  if (action == SQLITE_PRAGMA) {
    description = "this use of PRAGMA " + std::string(subject);
  } else {
    description = action == SQLITE_FUNCTION ? std::string(second_argument) + "()"
                                            : "a statement that is not a query";
  }
  return SQLITE_DENY;
}

}  // namespace penstock::connectors::sqlite
