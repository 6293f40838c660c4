#include "connector_api/statement.h"

#include "base/format.h"
#include "sql/guard.h"

namespace penstock {

Result<sql::Statement> BindStatement(const QueryRequest& request, const sql::Dialect& dialect) {
  const Json& operation = request.operation;
  if (operation.is_null()) return sql::BindParameters(request.text, request.params, dialect);

  const std::string_view key = dialect.statement_key;
  const std::string format_hint =
      Format(R"(Write {{"{}": "SELECT ...", "params": {{...}}}} to a file.)", key);
  if (!GetMember(operation, key).is_string()) {
    return MakeError(code::kInvalidInput, Format("The query file has no \"{}\" string.", key),
                     {format_hint});
  }
  for (auto member = operation.begin(); member != operation.end(); ++member) {
    if (member.key() == key || member.key() == "params" || member.key() == "description") continue;
    return MakeError(code::kInvalidInput,
                     Format("The query file has the unknown key \"{}\".", member.key()),
                     {format_hint});
  }
  Json params = GetMember(operation, "params");
  if (params.is_object() && request.params.is_object()) {
    params.update(request.params);
  } else if (!request.params.empty()) {
    params = request.params;
  }
  return sql::BindParameters(GetString(operation, key), params, dialect);
}

Result<sql::Statement> BindAndGuardStatement(const QueryRequest& request,
                                             const sql::Dialect& dialect) {
  sql::Statement statement = TRY(BindStatement(request, dialect));
  TRY(sql::CheckReadOnly(statement.text, dialect));
  return statement;
}

}  // namespace penstock
