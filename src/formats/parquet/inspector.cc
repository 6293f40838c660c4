#include "formats/parquet/inspector.h"

#include <atomic>
#include <thread>

#include "base/format.h"
#include "base/glob_escape.h"
#include "base/text.h"
#include "columnar/convert.h"

namespace penstock::parquet_files {
namespace {

// Both caches are cleared when either exceeds its entry limit.
constexpr size_t kMaxCachedFiles = 50'000;
constexpr size_t kMaxCachedSchemas = 500;

// Calls `run_job` with each index below `job_count`, on up to one thread for each core. Returns the
// error of the lowest index that failed.
Result<> RunInParallel(size_t job_count, const Context& context,
                       const std::function<Result<>(size_t)>& run_job) {
  std::vector<Result<>> results(job_count);
  std::atomic<size_t> next_index = 0;
  const auto run_jobs = [&] {
    for (size_t index = next_index++; index < job_count; index = next_index++) {
      try {
        results[index] = context.CheckActive().and_then([&] { return run_job(index); });
      } catch (const std::bad_alloc&) {
        results[index] =
            MakeError(code::kLimitExceeded, "Reading a Parquet file ran out of memory.");
      }
      if (!results[index]) next_index = job_count;
    }
  };
  std::vector<std::jthread> threads;
  const size_t thread_count = std::min<size_t>(job_count, std::thread::hardware_concurrency());
  for (size_t i = 1; i < thread_count; ++i) threads.emplace_back(run_jobs);
  run_jobs();
  threads.clear();
  for (const Result<>& result : results) TRY(result);
  return {};
}

// `QuotePath` returns the same pattern for two non-UTF-8 names that have the same ASCII bytes.
Result<> RejectAmbiguousPaths(const std::vector<InputFile>& inputs) {
  std::map<std::string, std::string> path_by_pattern;
  for (const InputFile& input : inputs) {
    if (IsUtf8(input.path)) continue;
    const auto& other_path =
        path_by_pattern.emplace(QuotePath(input.path), input.path).first->second;
    if (other_path == input.path) continue;
    return MakeError(
        code::kInvalidInput,
        Format("DuckDB cannot distinguish {} from {}, because their names are not UTF-8.",
               PercentEncode(input.path, "/"), PercentEncode(other_path, "/")),
        {"Rename one of them."});
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<LeafReader>> InspectedFile::OpenLeaf(size_t leaf_index) const {
  return OpenLeafReader(TRY(input_.open()), path(), leaf_index);
}

std::optional<LeafProfile> InspectedFile::GetCachedProfile(const Leaf& leaf) const {
  const MutexLock lock(mutex_);
  const auto entry = profiles_.find(leaf.index);
  return entry == profiles_.end() ? std::nullopt : std::optional(entry->second);
}

Result<> InspectedFile::CacheProfile(const Leaf& leaf, const Context& context) {
  if (GetCachedProfile(leaf)) return {};
  const std::unique_ptr<LeafReader> reader = TRY(OpenLeaf(leaf.index));
  const size_t row_group_count = reader->GetRowGroupSizes().size();
  LeafProfile profile;
  LeafBatch batch;
  for (size_t i = 0; i < row_group_count; ++i) {
    TRY(reader->OpenRowGroup(i));
    do {
      TRY(context.CheckActive());
      TRY(reader->ReadBatch(batch));
      for (const std::string_view value : batch.values) profile.AddValue(leaf, value);
    } while (!batch.has_value.empty());
  }
  const MutexLock lock(mutex_);
  profiles_[leaf.index] = profile;
  return {};
}

std::optional<LeafProfile> GetCachedProfile(const InspectedFiles& files, const Leaf& leaf) {
  LeafProfile merged;
  for (const auto& file : files) {
    const auto profile = file->GetCachedProfile(leaf);
    if (!profile) return std::nullopt;
    merged.Merge(*profile);
  }
  return merged;
}

Result<LeafProfile> ComputeProfile(const InspectedFiles& files, const Leaf& leaf,
                                   const Context& context) {
  TRY(RunInParallel(files.size(), context,
                    [&](size_t index) { return files[index]->CacheProfile(leaf, context); }));
  return *GetCachedProfile(files, leaf);
}

std::string QuotePath(std::string_view path) {
  std::string pattern;
  for (const std::string& segment : SplitString(path, '/')) {
    const std::string name = EscapeGlob(segment);
    const bool is_utf8 = IsUtf8(name);
    // SQL text must be UTF-8, and DuckDB's glob matches bytes.
    for (const char c : name) pattern += is_utf8 || (c & 0x80) == 0 ? std::string{c} : "[! -~]";
    pattern += '/';
  }
  pattern.pop_back();
  return QuoteByDoubling(pattern, '\'');
}

Result<std::shared_ptr<const FileSchema>> Inspector::GetSchema(const InputFile& input,
                                                               Footer footer,
                                                               bool binary_as_string) {
  std::string key = footer.schema_bytes + (binary_as_string ? '1' : '0');
  for (const Leaf& leaf : footer.leaves)
    key += leaf.may_overflow ? 'o' : leaf.has_infinities ? 'i' : '-';

  const MutexLock lock(mutex_);
  if (const auto entry = schemas_.find(key); entry != schemas_.end()) return entry->second;
  const duck::Connection connection = TRY(duck::Connect(database_));
  // The filter keeps DuckDB from converting the statistics, which fails if they are out of range.
  const duck::PreparedStatement select_all = TRY(duck::Prepare(
      connection.get(),
      Format("FROM system.main.read_parquet({}, hive_partitioning = 0, binary_as_string = {:d}) "
             "WHERE false",
             QuotePath(input.path), binary_as_string)));
  // Reopening fails if the file changed, which ensures that `select_all` and `footer` match.
  TRY(input.open());
  Schema columns = TRY(BuildSchema(select_all.get(), footer, input.path));
  return schemas_[key] = std::make_shared<FileSchema>(std::move(footer.schema_bytes),
                                                      std::move(footer.leaves), std::move(columns));
}

Result<InspectedFiles> Inspector::InspectFiles(const std::vector<InputFile>& inputs,
                                               bool binary_as_string, const Context& context) {
  TRY(RejectAmbiguousPaths(inputs));
  const auto get_key = [&](const InputFile& input) {
    return input.cache_key + (binary_as_string ? '1' : '0');
  };
  InspectedFiles files(inputs.size());
  std::vector<size_t> uncached_indexes;
  {
    const MutexLock lock(mutex_);
    if (files_.size() > kMaxCachedFiles || schemas_.size() > kMaxCachedSchemas) {
      files_.clear();
      schemas_.clear();
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (const auto entry = files_.find(get_key(inputs[i])); entry != files_.end()) {
        files[i] = entry->second;
      } else {
        uncached_indexes.push_back(i);
      }
    }
  }
  TRY(RunInParallel(uncached_indexes.size(), context, [&](size_t job) -> Result<> {
    const size_t index = uncached_indexes[job];
    const InputFile& input = inputs[index];
    Footer footer = TRY(ReadFooter(TRY(input.open()).get(), input.path));
    const uint64_t row_count = footer.row_count;
    auto schema = TRY(GetSchema(input, std::move(footer), binary_as_string));
    files[index] = std::make_shared<InspectedFile>(input, std::move(schema), row_count);
    const MutexLock lock(mutex_);
    if (!input.cache_key.empty()) files_[get_key(input)] = files[index];
    return {};
  }));
  return files;
}

}  // namespace penstock::parquet_files
