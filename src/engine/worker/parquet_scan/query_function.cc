#include "base/format.h"
#include "base/text.h"
#include "duckdb_adapter/scalar_function.h"
#include "engine/worker/parquet_scan/functions.h"
#include "engine/worker/parquet_scan/scan_context.h"
#include "engine/worker/readers/file_glob.h"
#include "engine/worker/readers/reader_context.h"
#include "formats/parquet/scan_query.h"

namespace penstock::engine {
namespace {

using parquet_files::InspectedFiles;

Result<std::vector<std::string>> ParsePatterns(const Json& paths) {
  std::vector<std::string> patterns;
  for (const Json& path : paths.is_array() ? paths : Json::array({paths})) {
    if (!path.is_string()) {
      return MakeError(
          code::kInvalidInput,
          Format("read_parquet takes a path or a list of paths, not {}.", SerializeJson(path)));
    }
    std::string& pattern = patterns.emplace_back(path);
    std::error_code ignored;
    if (fs::is_directory(pattern, ignored)) pattern = fs::path(pattern) / "**/*.parquet";
  }
  return patterns;
}

// Returns a glob that matches exactly `files`, or an empty string. Only a pattern with `*` in its
// last segment qualifies, because DuckDB lists one directory at bind time. It lists further
// directories lazily during the scan, when they may contain files that were not inspected.
std::string FindEquivalentGlob(const std::vector<std::string>& patterns,
                               const InspectedFiles& files) {
  const std::string& pattern = patterns.front();
  const bool is_simple = patterns.size() == 1 && files.size() > 1 && !pattern.contains("**") &&
                         pattern.find_first_of("?[\\") == std::string::npos &&
                         pattern.find('/', pattern.find('*')) == std::string::npos;
  const auto has_path = [](const auto& file, const std::string& path) {
    return file->path() == path;
  };
  return is_simple && std::ranges::equal(files, ExpandGlob(pattern), has_path) ? pattern : "";
}

class QueryPlanner {
 public:
  explicit QueryPlanner(std::shared_ptr<FileTables> tables)
      : tables_(std::move(tables)), inspector_(tables_->database()) {}

  Result<std::string> PlanQuery(std::string_view arguments_json, ReaderContext& reader_context) {
    const Json arguments = TRY(ParseJson(arguments_json));
    const auto options = TRY(parquet_files::ParseScanOptions(GetMember(arguments, "options")));
    const std::vector<std::string> patterns = TRY(ParsePatterns(GetMember(arguments, "paths")));
    const Context context{.stop_token = reader_context.stop()};
    const auto scan_context = ScanContext::GetCurrent();
    InspectedFiles& files = scan_context->files_by_arguments[std::string(arguments_json)];
    if (files.empty()) {
      files = TRY(
          inspector_.InspectFiles(TRY(ListInputs(patterns)), options.binary_as_string, context));
      const MutexLock lock(scan_context->mutex);
      for (const auto& file : files) {
        scan_context->files_by_path[fs::path(file->path()).lexically_normal()] = file;
      }
    }
    const parquet_files::ScanRequest request = {
        .files = files,
        .options = options,
        .virtual_columns = scan_context->virtual_columns,
        .can_defer =
            [&](const std::string& name) {
              return scan_context->allows_deferral && !scan_context->used_columns.contains(name);
            },
        .find_equivalent_glob = [&] { return FindEquivalentGlob(patterns, files); }};
    auto query = TRY(BuildScanQuery(request, context));
    for (const std::string& warning : query.warnings) reader_context.AddWarning(warning);
    scan_context->deferred_columns.merge(query.deferred_names);
    return std::move(query.sql);
  }

 private:
  Result<std::vector<parquet_files::InputFile>> ListInputs(
      const std::vector<std::string>& patterns) const {
    std::vector<parquet_files::InputFile> inputs;
    for (ListedFile& file : TRY(tables_->ListFiles(patterns))) {
      inputs.push_back({.path = std::move(file.input.name),
                        .cache_key = file.is_cacheable ? std::move(file.cache_key) : "",
                        .open = std::move(file.input.open)});
    }
    return inputs;
  }

  std::shared_ptr<FileTables> tables_;
  parquet_files::Inspector inspector_;
};

void PlanQueries(duckdb_function_info call, duckdb_data_chunk input, duckdb_vector output) {
  auto& planner = *static_cast<QueryPlanner*>(duckdb_scalar_function_get_extra_info(call));
  const auto reader_context = ReaderContext::GetCurrent();
  const auto map_result = duck::MapRowsToText(input, output, [&](size_t row, std::string& sql) {
    return planner
        .PlanQuery(duck::ToStringView(duck::GetArgument<duckdb_string_t>(input, 0, row)),
                   *reader_context)
        .transform([&](std::string planned_sql) {
          sql = std::move(planned_sql);
          return true;
        });
  });
  if (!map_result)
    duckdb_scalar_function_set_error(call, reader_context->RecordError(map_result.error()).c_str());
}

}  // namespace

Result<> RegisterParquetQueryFunction(duckdb_connection connection,
                                      const std::shared_ptr<FileTables>& tables) {
  const auto function = duck::CreateTextFunction(kParquetQueryFunction, PlanQueries);
  duckdb_scalar_function_set_extra_info(function.get(), new QueryPlanner(tables),
                                        duck::DeleteObject<QueryPlanner>);
  return duck::RegisterFunction(connection, function);
}

}  // namespace penstock::engine
