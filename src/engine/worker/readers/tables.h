#pragma once

#include <list>
#include <memory>

#include "base/confined_directory.h"
#include "base/context.h"
#include "base/mutex.h"
#include "engine/worker/readers/options.h"
#include "formats/tabular/input.h"
#include "formats/tabular/table.h"

namespace penstock::engine {

struct ListedFile {
  tabular::Input input;   // Opening it fails once the file has changed.
  std::string cache_key;  // The name and the version of the file.
  bool is_cacheable;      // False if the file could still change and keep its `cache_key`.
};

// Resolves workspace paths and reads the files as tables. It caches the latest inferred schemas, so
// a second query of a file takes one pass instead of two. Thread-safe.
class FileTables {
 public:
  FileTables(duckdb_database database, ConfinedDirectory directory, fs::path host_workspace)
      : database_(database),
        directory_(std::move(directory)),
        host_workspace_(std::move(host_workspace)) {}

  duckdb_database database() const { return database_; }

  // Returns the files that match `patterns`, in order. Fails if a pattern matches no file.
  Result<std::vector<ListedFile>> ListFiles(const std::vector<std::string>& patterns) const;

  Result<std::shared_ptr<const tabular::Table>> GetTable(ReaderKind reader,
                                                         const std::vector<std::string>& patterns,
                                                         const BoundOptions& bound_options,
                                                         const Context& context);

 private:
  Result<fs::path> ResolveRelativePath(const std::string& path) const;
  Result<std::vector<std::string>> ExpandPattern(const std::string& pattern) const;

  duckdb_database database_;
  ConfinedDirectory directory_;
  fs::path host_workspace_;
  Mutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<const tabular::Table>>> table_cache_
      GUARDED_BY(mutex_);
};

}  // namespace penstock::engine
