#include "base/text.h"
#include "connector_api/spec.h"
#include "connectors/sqlite/column_reader.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/file.h"
#include "driver_host/hosted_session.h"

namespace penstock::connectors::sqlite {
namespace {

// Starts the worker process. The session is implemented in worker_main.cc.
Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& context) {
  const auto file = std::make_shared<const DatabaseFile>(TRY(DatabaseFile::Locate(config)));
  StringMap settings = {{"name", PercentEncode(file->name())}};
  if (file->in_workspace()) settings["in_workspace"] = "true";
  // `st_size` is not used, because an agent can make it arbitrarily large with a sparse file.
  const uint64_t allocated_bytes = uint64_t{512} * file->status().st_blocks;
  return driver_host::OpenHostedSession(
      {.program = "sqlite_worker",
       .label = "SQLite",
       .limits = driver_host::GetWorkerLimits(allocated_bytes),
       .printers = GetStoredValuePrinters(),
       .open_file = std::bind_front(&DatabaseFile::OpenForWorker, file)},
      settings, std::bind_front(&DatabaseFile::IsCurrent, file), context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  return {{.type = "sqlite",
           .label = "SQLite",
           .aliases = {"sqlite3"},
           .keywords = {"db file", "database file", "geopackage"},
           .settings = {{.name = "path",
                         .label = "Database file",
                         .help = "The SQLite file on the machine that runs Penstock.",
                         .kind = SettingKind::kHostFile,
                         .required = true}},
           .dialect = &kDialect,
           .syntax =
#include "connectors/sqlite/SYNTAX.md.inc"
               , .open = OpenSession}};
}

}  // namespace penstock::connectors::sqlite
