#include "engine/worker/readers/tables.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/file_name.h"
#include "engine/worker/readers/file_glob.h"
#include "formats/csv/csv_reader.h"
#include "formats/json/json_reader.h"
#include "formats/tabular/grid.h"
#include "formats/tabular/path_columns.h"
#include "formats/xlsx/sheet_reader.h"
#include "workspace/paths.h"

namespace penstock::engine {
namespace {

constexpr size_t kMaxCachedTables = 16;
// File timestamps are too coarse to distinguish two changes in quick succession.
constexpr int64_t kMinCacheableAgeSeconds = 2;

std::string FormatFileVersion(const struct stat& file) {
  return Format("{}:{}:{}.{}", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                file.st_ctim.tv_nsec);
}

Result<tabular::Table> ReadTable(ReaderKind reader, const std::vector<tabular::Input>& inputs,
                                 const tabular::Options& options, const Context& context) {
  if (reader == ReaderKind::kSheets) return xlsx::ListSheets(inputs);
  if (reader == ReaderKind::kJson) return tabular::ReadJson(inputs, options, context);
  const auto open_rows = reader == ReaderKind::kCsv ? tabular::OpenCsv : xlsx::OpenSheet;
  return tabular::ReadGrid(inputs, options, open_rows, context);
}

}  // namespace

Result<fs::path> FileTables::ResolveRelativePath(const std::string& path) const {
  if (path.contains("://") || path.starts_with("~/")) {
    return MakeError(code::kPathOutsideWorkspace,
                     Format("{} is not a path inside the workspace.", path),
                     {"Fetch a remote file through its connection, with `connection download`."});
  }
  return MakeWorkspaceRelative({.path = host_workspace_}, path);
}

// Returns `pattern` itself if it names an existing file, even if it contains wildcard characters.
Result<std::vector<std::string>> FileTables::ExpandPattern(const std::string& pattern) const {
  const auto status = directory_.GetStatus(TRY(ResolveRelativePath(pattern)));
  if (status) return std::vector{pattern};
  if (status.error().code != code::kFileNotFound) return std::unexpected(status.error());
  const std::string unescaped = UnescapeFileName(pattern);
  if (directory_.GetStatus(TRY(ResolveRelativePath(unescaped)))) return std::vector{unescaped};
  std::vector<std::string> paths = ExpandGlob(unescaped);
  if (!paths.empty()) return paths;
  return MakeError(code::kFileNotFound, Format("No file matches {}.", pattern),
                   {"Paths are relative to the workspace root, as in 'data/uploads/x.csv'."});
}

Result<std::vector<ListedFile>> FileTables::ListFiles(
    const std::vector<std::string>& patterns) const {
  if (patterns.empty())
    return MakeError(code::kInvalidInput, "The reader's path argument is NULL or an empty list.");
  std::vector<ListedFile> files;
  for (const std::string& pattern : patterns) {
    for (const std::string& name : TRY(ExpandPattern(pattern))) {
      const fs::path path = TRY(ResolveRelativePath(name));
      const struct stat status = TRY(directory_.GetStatus(path));
      const std::string version = FormatFileVersion(status);
      const auto open_file = [this, name, path, version]() -> Result<Fd> {
        Fd file = TRY(directory_.OpenForReading(path));
        struct stat current_status{};
        fstat(file.get(), &current_status);
        if (FormatFileVersion(current_status) != version)
          return tabular::MakeFileChangedError(name);
        return file;
      };
      files.push_back({.input = {name, open_file},
                       .cache_key = Format(" {} {}", QuoteByDoubling(name, '\''), version),
                       .is_cacheable = status.st_ctim.tv_sec + kMinCacheableAgeSeconds <=
                                       GetUnixMillis() / 1000});
    }
  }
  return files;
}

Result<std::shared_ptr<const tabular::Table>> FileTables::GetTable(
    ReaderKind reader, const std::vector<std::string>& patterns, const BoundOptions& bound_options,
    const Context& context) {
  std::vector<tabular::Input> inputs;
  std::string key = Format("{} {}", static_cast<unsigned>(reader), bound_options.cache_key);
  bool is_cacheable = true;
  for (ListedFile& file : TRY(ListFiles(patterns))) {
    key += file.cache_key;
    is_cacheable &= file.is_cacheable;
    inputs.push_back({EscapeFileName(file.input.name), std::move(file.input.open)});
  }
  {
    const MutexLock lock(mutex_);
    for (const auto& [cached_key, table] : table_cache_) {
      if (cached_key == key) return table;
    }
  }
  auto table = std::make_shared<tabular::Table>(
      TRY(ReadTable(reader, inputs, bound_options.options, context)));
  tabular::AddPathColumns(inputs, bound_options.options, *table);
  const MutexLock lock(mutex_);
  if (is_cacheable) table_cache_.emplace_front(std::move(key), table);
  if (table_cache_.size() > kMaxCachedTables) table_cache_.pop_back();
  return table;
}

}  // namespace penstock::engine
