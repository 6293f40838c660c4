#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/context.h"
#include "base/mutex.h"
#include "formats/parquet/leaf_reader.h"
#include "formats/parquet/leaf_value.h"
#include "formats/parquet/schema.h"

namespace penstock::parquet_files {

struct InputFile {
  std::string path;                  // The path that DuckDB opens.
  std::string cache_key;             // Changes with the content. Empty disables caching.
  std::function<Result<Fd>()> open;  // Fails if the file has changed since it was listed.
};

// Shared by the files that have equal footer schemas, and equal flags in their leaves.
struct FileSchema {
  std::string schema_bytes;
  std::vector<Leaf> leaves;
  Schema columns;
};

// One version of one file. Thread-safe.
class InspectedFile {
 public:
  InspectedFile(InputFile input, std::shared_ptr<const FileSchema> schema, uint64_t row_count)
      : input_(std::move(input)), schema_(std::move(schema)), row_count_(row_count) {}

  const std::string& path() const { return input_.path; }
  const FileSchema& schema() const { return *schema_; }
  uint64_t row_count() const { return row_count_; }

  Result<std::unique_ptr<LeafReader>> OpenLeaf(size_t leaf_index) const;

  std::optional<LeafProfile> GetCachedProfile(const Leaf& leaf) const;
  // Reads every value of `leaf` unless its profile is cached.
  Result<> CacheProfile(const Leaf& leaf, const Context& context);

 private:
  InputFile input_;
  std::shared_ptr<const FileSchema> schema_;
  uint64_t row_count_;
  mutable Mutex mutex_;
  std::map<size_t, LeafProfile> profiles_ GUARDED_BY(mutex_);  // Keyed by `Leaf::index`.
};

using InspectedFiles = std::vector<std::shared_ptr<InspectedFile>>;

// Returns the merged profile of `leaf` in `files`, which share one schema, or nullopt if the
// profile of any file is not cached.
std::optional<LeafProfile> GetCachedProfile(const InspectedFiles& files, const Leaf& leaf);
// Returns the merged profile of `leaf`, reading in parallel the `files` that have none cached.
Result<LeafProfile> ComputeProfile(const InspectedFiles& files, const Leaf& leaf,
                                   const Context& context);

// Returns a SQL glob literal that matches `path`, which may contain wildcards or invalid UTF-8.
std::string QuotePath(std::string_view path);

// Reads footers in parallel, and caches their schemas. Thread-safe.
class Inspector {
 public:
  explicit Inspector(duckdb_database database) : database_(database) {}

  // `binary_as_string` is the option of DuckDB's reader. The result is in the order of `inputs`.
  Result<InspectedFiles> InspectFiles(const std::vector<InputFile>& inputs, bool binary_as_string,
                                      const Context& context);

 private:
  Result<std::shared_ptr<const FileSchema>> GetSchema(const InputFile& input, Footer footer,
                                                      bool binary_as_string);

  duckdb_database database_;
  Mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<InspectedFile>> files_ GUARDED_BY(mutex_);
  std::unordered_map<std::string, std::shared_ptr<const FileSchema>> schemas_ GUARDED_BY(mutex_);
};

}  // namespace penstock::parquet_files
