#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "catalog/catalog.h"

namespace penstock::search {

enum class Kind { kTable, kColumn, kRule, kQuery };
inline constexpr std::array<std::string_view, 4> kKindNames = {"table", "column", "rule", "query"};

struct Entry {
  Kind kind = Kind::kTable;
  std::string parent;  // The schema of a table, the table of a column, or a file's directory.
  std::string name;
  std::string type;
  std::string text;

  // Returns "schema.table.column", or the path of a file.
  std::string GetFullName() const;
};

// A set of entries that is replaced atomically.
struct Source {
  std::string key;
  std::string connection_id;
  std::string version;  // The version of the indexed data. The caller defines its format.
  int64_t read_at = 0;  // The time of the last read attempt.
  std::string failure;
  int64_t id = 0;  // 0 until `SaveSource` assigns it.
};

struct Hit {
  int64_t source_id = 0;
  Entry entry;
};

// A full-text index in its own SQLite file, which is opened on first use. It can be rebuilt, so a
// corrupt file is replaced by an empty one, and the call that detected it fails as `retryable`. It
// does not check permissions: callers pass the ids of the sources that they may read. Thread-safe.
class Index {
 public:
  // Increment the number in the file name whenever the schema or `Tokenize` changes.
  explicit Index(const fs::path& directory) : path_(directory / "search-1.sqlite") {}

  // Returns a `Source` with only `key` set if none is stored.
  Result<Source> FindSource(const std::string& key);
  // Sets `source.id`. If `entries` is null, the stored entries are unchanged.
  Result<> SaveSource(Source& source, const std::vector<Entry>* entries);
  // Marks each source of `connection_id` as stale.
  void ExpireConnection(std::string_view connection_id);
  void RemoveConnection(std::string_view connection_id);

  // Returns the entries that match every term of `text`, or if there are none, any term. The best
  // match is first.
  Result<std::vector<Hit>> Search(std::string_view text, std::span<const int64_t> source_ids,
                                  std::optional<Kind> kind, size_t limit);
  // Returns entries with only `kind`, `name` and `parent` set.
  Result<std::vector<Entry>> ListNames(int64_t source_id, Kind kind);

 private:
  template <class Operation>
  std::invoke_result_t<Operation, Catalog&> RunWithDatabase(Operation operation);

  fs::path path_;
  Mutex mutex_;
  std::unique_ptr<Catalog> database_ GUARDED_BY(mutex_);
};

}  // namespace penstock::search
