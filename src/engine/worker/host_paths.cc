#include "engine/worker/host_paths.h"

#include "base/data_directory.h"
#include "base/text.h"
#include "engine/worker/statement.h"

namespace penstock::engine {
namespace {

bool IsReaderCall(const Statement& statement, size_t index) {
  const std::string name = ToLower(statement.UnquoteToken(index));
  return statement.HasToken(index + 1, {"("}) &&
         (name.starts_with("read_") || name.starts_with("parquet_") || name == "glob" ||
          name == "sniff_csv" || name == "xlsx_sheets");
}

bool IsTableName(const Statement& statement, size_t index) {
  return !statement.HasToken(index - 2, {"distinct"}) &&
         statement.HasToken(index - 1,
                            {"from", "join", "describe", "summarize", "pivot", "unpivot"});
}

}  // namespace

Result<std::string> RewriteHostPaths(std::string text, const fs::path& host_workspace) {
  if (host_workspace.native().find_first_of("*?[\\") == std::string::npos) return text;
  const Statement statement = TRY(Statement::Parse(text));
  const std::string prefix = host_workspace.native() + "/";
  TokenEdits edits;
  size_t path_argument_end = 0;  // The end of the first argument of the latest reader call.
  for (size_t index = 1; index < statement.size(); ++index) {
    if (IsReaderCall(statement, index)) path_argument_end = statement.FindToken(index + 2, {","});
    if (statement.GetToken(index).kind != sql::TokenKind::kString) continue;
    const std::string path = statement.UnquoteToken(index);
    if (!path.starts_with(prefix) ||
        (index >= path_argument_end && !IsTableName(statement, index))) {
      continue;
    }
    edits[index] =
        QuoteByDoubling(std::string(kSandboxWorkspace) + path.substr(prefix.size() - 1), '\'');
  }
  return statement.ApplyEdits(edits);
}

}  // namespace penstock::engine
