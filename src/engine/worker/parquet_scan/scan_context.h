#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/mutex.h"
#include "formats/parquet/inspector.h"

namespace penstock::engine {

// The state that one statement shares with its Parquet scans, each time that DuckDB binds it.
struct ScanContext {
  // Creates a context, which is this thread's current context until it is destroyed.
  static std::shared_ptr<ScanContext> Create();
  // Returns this thread's current context, or a temporary one if there is none.
  static std::shared_ptr<ScanContext> GetCurrent();

  // Only the statement's thread accesses the next five fields. Column names are lowercase.
  bool allows_deferral = false;
  std::set<std::string> used_columns;      // Columns that must not be deferred.
  std::set<std::string> deferred_columns;  // Each scan adds the columns that it defers.
  std::set<std::string> virtual_columns;   // Each scan returns these as ordinary columns.
  // Keyed by the scan's arguments, so that every bind of the statement uses the same files.
  std::map<std::string, parquet_files::InspectedFiles> files_by_arguments;

  Mutex mutex;  // DuckDB's threads read `files_by_path`.
  // Keyed by the lexically normal path, because DuckDB's glob may return a path in another form.
  std::map<std::string, std::shared_ptr<parquet_files::InspectedFile>> files_by_path
      GUARDED_BY(mutex);
};

}  // namespace penstock::engine
