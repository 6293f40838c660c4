#include "engine/worker/compatibility_rewrite.h"

#include "base/format.h"
#include "base/text.h"
#include "engine/worker/parquet_export.h"

namespace penstock::engine {
namespace {

constexpr std::string_view kNoOpStatement = "LOAD json";

bool LoadsBuiltInExtension(const Statement& statement) {
  static const std::vector<std::string> kBuiltInExtensions = {"excel", "icu", "json", "parquet"};
  return statement.HasToken(0, {"install", "load"}) &&
         ContainsString(kBuiltInExtensions, ToLower(statement.UnquoteToken(1)));
}

// Returns the name of the tuning setting that `statement` sets, or an empty string. The
// configuration lock exempts `memory_limit` for the broker, so this must match all of its aliases.
std::string FindTuningSetting(const Statement& statement) {
  static const std::vector<std::string> kTuningSettings = {"threads",
                                                           "worker_threads",
                                                           "memory_limit",
                                                           "max_memory",
                                                           "temp_directory",
                                                           "max_temp_directory_size",
                                                           "preserve_insertion_order",
                                                           "enable_progress_bar",
                                                           "enable_object_cache"};
  const size_t command_index = statement.command_index();
  if (!statement.HasToken(command_index, {"set", "reset", "pragma"})) return "";
  const std::string name = ToLower(statement.UnquoteToken(
      command_index + (statement.HasToken(command_index + 1, {"session", "local"}) ? 2 : 1)));
  return ContainsString(kTuningSettings, name) ? name : "";
}

}  // namespace

Result<std::string> RewriteForCompatibility(std::string_view text, duckdb_connection connection,
                                            std::vector<std::string>& warnings) {
  const Statement statement = TRY(Statement::Parse(text));
  if (LoadsBuiltInExtension(statement)) return std::string(kNoOpStatement);
  if (const std::string setting = FindTuningSetting(statement); !setting.empty()) {
    warnings.push_back(
        Format("The setting {} was ignored, because other queries share the engine.", setting));
    return std::string(kNoOpStatement);
  }
  if (statement.HasToken(statement.command_index(), {"copy"})) {
    return AddLosslessCasts(statement, connection, warnings);
  }
  if (statement.HasToken(statement.command_index(), {"export"}))
    TRY(RejectLossyExport(statement, connection));
  return std::string(text);
}

}  // namespace penstock::engine
