#include "engine/worker/write_path_policy.h"

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "workspace/paths.h"

namespace penstock::engine {
namespace {

// Resolves every symlink in `path`, including a dangling last one. Returns an empty path on a loop.
fs::path ResolveSymlinks(fs::path path) {
  std::error_code error;
  for (int link_count = 0; link_count < 40; ++link_count) {
    path = fs::weakly_canonical(path, error);
    const fs::path target = fs::read_symlink(path, error);
    if (error) return path;
    path = path.parent_path() / target;
  }
  return {};
}

Result<fs::path> ResolveWritablePath(const std::string& input_path,
                                     const fs::path& host_workspace) {
  const fs::path root = kSandboxWorkspace;
  const bool is_home_or_url = input_path.starts_with('~') || input_path.contains("://");
  fs::path path = ResolveSymlinks(root / input_path);
  if (IsPathWithin(path, host_workspace)) {
    path = ResolveSymlinks(root / path.lexically_relative(host_workspace));
  }
  if (is_home_or_url || path.empty() || !IsPathWithin(path, root) || IsPathWithin(root, path)) {
    return MakeError(code::kPathOutsideWorkspace,
                     Format("{} is not a path inside the workspace.", input_path),
                     {"Write to a path such as 'data/downloads/result.csv'."});
  }
  for (const std::string_view name : {kStateLinkDirectory, std::string_view(".git")}) {
    if (IsPathWithin(path, root / name)) {
      return MakeError(
          code::kPathOutsideWorkspace,
          Format("The output path {} is inside {}, which is read-only.", input_path, name),
          {"Write to a path such as 'data/downloads/result.csv'."});
    }
  }
  return path;
}

// Returns the token index of the output path of `statement`, or `statement.size()` if it has none.
size_t FindOutputPathIndex(const Statement& statement) {
  const size_t command_index = statement.command_index();
  if (statement.HasToken(command_index, {"copy"}) &&
      !statement.HasToken(command_index + 1, {"from"})) {
    const size_t direction_index = statement.FindToken(command_index, {"to", "from"});
    return statement.HasToken(direction_index, {"to"}) ? direction_index + 1 : statement.size();
  }
  if (!statement.HasToken(command_index, {"attach", "export"})) return statement.size();
  size_t index = command_index;
  while (index < statement.size() && statement.GetToken(index).kind != sql::TokenKind::kString)
    ++index;
  return index;
}

Result<> RejectUncheckedWriters(const Statement& statement) {
  const size_t command_index = statement.command_index();
  if (statement.HasToken(command_index, {"set", "reset"}) &&
      statement.HasToken(command_index + 1, {"global"})) {
    return MakeError(
        code::kForbidden,
        "SET GLOBAL and RESET GLOBAL are not allowed: they would affect other queries.",
        {"Remove the GLOBAL keyword."});
  }
  bool is_import = statement.HasToken(command_index, {"import"});
  for (size_t index = 0; index < statement.size(); ++index) {
    if (!statement.HasToken(index + 1, {"("}) && !statement.HasToken(index - 1, {"pragma"}))
      continue;
    const std::string name = ToLower(statement.UnquoteToken(index));
    is_import |= name == "import_database";
    if (name == "enable_logging" || name == "enable_profiling") {
      return MakeError(code::kForbidden, Format("{} is disabled in the DuckDB engine.", name),
                       {"Use EXPLAIN ANALYZE to profile a query."});
    }
  }
  if (!is_import) return {};
  return MakeError(code::kForbidden,
                   "IMPORT DATABASE is not allowed: it executes statements outside the query file.",
                   {"Put its schema.sql and load.sql in a query file, and run that."});
}

}  // namespace

Result<std::string> EnforceWritePathPolicy(const Statement& statement,
                                           const fs::path& host_workspace,
                                           duckdb_connection connection) {
  TRY(RejectUncheckedWriters(statement));
  const size_t path_index = FindOutputPathIndex(statement);
  if (path_index >= statement.size()) return std::string(statement.text());

  size_t end = path_index + 1;
  std::string input_path = statement.UnquoteToken(path_index);
  if (statement.HasToken(path_index, {"("})) {
    end = statement.FindToken(path_index + 1, {}) + 1;
    input_path =
        TRY(duck::QueryStrings(connection, Format("SELECT CAST({} AS VARCHAR)",
                                                  statement.GetTextRange(path_index, end))))[0][0];
  } else if (statement.GetToken(path_index).kind == sql::TokenKind::kWord ||
             statement.HasToken(end, {"."}) ||
             statement.GetToken(end).kind == sql::TokenKind::kString) {
    return MakeError(code::kInvalidInput, "The output path must be one quoted string literal.",
                     {"For example: COPY (...) TO 'data/downloads/result.csv'"});
  }
  const bool is_in_memory = input_path.empty() || input_path.starts_with(":memory:");
  if (statement.HasToken(statement.command_index(), {"attach"}) && is_in_memory) {
    return std::string(statement.text());
  }
  const fs::path target = TRY(ResolveWritablePath(input_path, host_workspace));
  std::error_code ignored;  // DuckDB reports a missing directory.
  fs::create_directories(target.parent_path(), ignored);
  return statement.ReplaceRange(path_index, end, QuoteByDoubling(target.native(), '\''));
}

}  // namespace penstock::engine
