#include "engine/worker/engine_state.h"

#include <sys/stat.h>

#include <thread>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "engine/protocol/process_layout.h"
#include "engine/worker/readers/readers.h"

namespace penstock::engine {
namespace {

using namespace std::chrono_literals;

Result<duck::Database> OpenDatabase(const std::string& memory_bytes) {
  const fs::path directory = kEngineMount;
  const fs::path file = directory / kDatabaseFile;
  const std::map<std::string, std::string> settings = {{"memory_limit", memory_bytes + "B"},
                                                       {"temp_directory", directory / "spill"}};
  chmod(file.c_str(), 0600);
  auto database = duck::OpenDatabase(file, settings);
  // The engine of a recently killed broker may still hold the file lock, so retry.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (database || !database.error().message.contains("Could not set lock")) break;
    std::this_thread::sleep_for(100ms);
    database = duck::OpenDatabase(file, settings);
  }
  if (!database) {
    database.error().next_actions = {
        "If .penstock/engine/workspace.duckdb is open in another program, close it.",
        "If it is corrupt, move its directory elsewhere. Relations are kept; tables created in SQL "
        "are lost."};
    return database;
  }
  // DuckDB keeps its open descriptor. The read-only mode stops SQL from reopening the file to
  // write.
  chmod(file.c_str(), 0400);
  std::error_code ignored;
  fs::remove_all(directory / "spill", ignored);
  return database;
}

}  // namespace

Result<> InitializeDatabase(EngineState& engine_state, const std::string& memory_bytes) {
  engine_state.database = TRY(OpenDatabase(memory_bytes));
  const duck::Connection connection = TRY(duck::Connect(engine_state.database.get()));
  TRY(RegisterReaders(engine_state.database.get(), connection.get(), engine_state.host_workspace));
  return duck::Execute(connection.get(),
                       Format(R"(
      SET GLOBAL TimeZone = 'UTC';
      SET GLOBAL Calendar = 'gregorian';
      SET allowed_directories = ['{}', '{}', {}];
      SET allowed_configs = ['TimeZone', 'streaming_buffer_size', 'memory_limit'];
      SET enable_external_access = false;
      SET lock_configuration = true)",
                              kSandboxWorkspace, kResultsMount,
                              QuoteByDoubling(engine_state.host_workspace.native(), '\'')));
}

}  // namespace penstock::engine
