#include "services/query/storage_query_service.h"

#include <algorithm>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "results/table_buffer.h"
#include "storage/file_query.h"
#include "storage/glob.h"
#include "storage/paths.h"
#include "storage/transfer.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr size_t kMaxParallelDownloads = 4;
constexpr size_t kMaxDescribedEntries = 100'000;
constexpr uint64_t kMaxDescribedFileBytes = 256 << 20;
constexpr std::string_view kRootDirectory = ".";

// Returns a unique path under `state_directory`, and removes the directories of earlier broker
// processes.
Result<fs::path> CreateFetchDirectory(const ConfinedDirectory& state_directory) {
  static const std::string kBrokerPrefix = GenerateRandomHex(4);
  const fs::path parent_directory = "fetched";
  TRY(state_directory.CreateDirectories(parent_directory));
  for (const DirectoryEntry& entry : TRY(state_directory.ListEntries(parent_directory))) {
    if (!entry.name.starts_with(kBrokerPrefix))
      std::ignore = state_directory.RemovePath(parent_directory / entry.name);
  }
  return parent_directory / (kBrokerPrefix + GenerateRandomHex(6));
}

Result<> FetchFiles(const AuthorizedConnection& access, const ConfinedDirectory& state_directory,
                    const std::vector<RemoteEntry>& files, const std::vector<fs::path>& local_paths,
                    uint64_t total_bytes, const Context& context) {
  ByteCounter counter(total_bytes, context);
  const auto fetch_file = [&](size_t index, size_t /*thread_index*/,
                              Context file_context) -> Result<> {
    const RemoteEntry& file = files[index];
    if (files.size() > 1) file_context.on_progress = nullptr;
    StagedFile staged = TRY(state_directory.StageFile(local_paths[index]));
    TRY(CheckFreeSpace(staged.fd(), file.size.value_or(0)));
    TRY(AuthorizedStorageSession(access).Download(file, staged.fd(), std::nullopt, file_context));
    counter.Add(file.size.value_or(0));
    return staged.Commit(/*is_durable=*/false);
  };
  return RunInParallel(files.size(), kMaxParallelDownloads, context, fetch_file);
}

// Lists the direct children of `directory`, and fails beyond `kMaxDescribedEntries`.
Result<std::vector<RemoteEntry>> ListAllEntries(const AuthorizedConnection& access,
                                                const std::string& directory,
                                                const Context& context) {
  std::vector<RemoteEntry> entries;
  const auto collect_entry = [&](RemoteEntry entry) {
    entries.push_back(std::move(entry));
    return entries.size() <= kMaxDescribedEntries;
  };
  TRY(AuthorizedStorageSession(access).ListDirectory(directory, collect_entry, context));
  if (entries.size() <= kMaxDescribedEntries) return entries;
  return MakeError(code::kLimitExceeded,
                   Format("The directory \"{}\" exceeds the limit of {} entries for `describe`.",
                          EscapeControlCharacters(directory), kMaxDescribedEntries),
                   {"Page through it with `connection browse`."});
}

TableInfo MakeTableInfo(const RemoteEntry& entry) {
  std::vector<std::string> attributes;
  if (entry.size) attributes.push_back(Format("{} bytes", *entry.size));
  if (!entry.content_type.empty()) attributes.push_back(entry.content_type);
  if (entry.modified_millis)
    attributes.push_back("modified " + FormatIsoTime(*entry.modified_millis));
  return {.name = entry.name,
          .kind = entry.is_directory ? "folder" : "file",
          .comment = JoinStrings(attributes, ", ")};
}

}  // namespace

Result<std::vector<std::string>> ListStorageDirectories(const AuthorizedConnection& access,
                                                        const Context& context) {
  const auto buckets = TRY(AuthorizedStorageSession(access).ListBuckets(context));
  if (buckets) return *buckets;
  std::vector<std::string> directories = {std::string(kRootDirectory)};
  for (const RemoteEntry& entry : TRY(ListAllEntries(access, "", context))) {
    if (entry.is_directory) directories.push_back(entry.path);
  }
  return directories;
}

Result<QueryOutcome> StorageQueryService::ExecuteQuery(const Workspace& workspace,
                                                       const AuthorizedConnection& access,
                                                       const QueryRequest& request, BatchSink& sink,
                                                       const Context& context) const {
  const FileQuery query = TRY(ParseFileQuery(request.operation, request.params));
  AuthorizedStorageSession storage(access);
  const auto files = TRY(FindRemoteFiles(storage, query.path, context));
  return ReadFiles(workspace, access, query, files, request.row_limit, sink, context);
}

Result<std::vector<TableInfo>> StorageQueryService::ListTables(RequestContext& call,
                                                               const AuthorizedConnection& access,
                                                               const TableFilter& filter) const {
  const std::string directory = filter.database == kRootDirectory ? "" : filter.database;
  std::vector<TableInfo> tables;
  if (filter.table.empty()) {
    for (const RemoteEntry& entry : TRY(ListAllEntries(access, directory, call.context)))
      tables.push_back(MakeTableInfo(entry));
    return tables;
  }
  const auto file =
      AuthorizedStorageSession(access).Stat(JoinRemotePath(directory, filter.table), call.context);
  if (!file && file.error().code == code::kFileNotFound) return tables;
  TableInfo& table = tables.emplace_back(MakeTableInfo(TRY(file)));
  table.name = filter.table;
  if (!filter.with_columns || file->is_directory) return tables;
  if (auto columns = ReadFileColumns(call, access, *file)) {
    table.columns = std::move(*columns);
  } else {
    TRY(call.context.CheckActive());
    table.comment += ". Columns were not read: " + columns.error().message;
  }
  return tables;
}

Result<QueryOutcome> StorageQueryService::ReadFiles(const Workspace& workspace,
                                                    const AuthorizedConnection& access,
                                                    const FileQuery& query,
                                                    const std::vector<RemoteEntry>& files,
                                                    std::optional<uint64_t> row_limit,
                                                    BatchSink& sink, const Context& context) const {
  uint64_t total_bytes = 0;
  for (const RemoteEntry& file : files) total_bytes += file.size.value_or(0);
  if (std::cmp_greater(total_bytes, workspace.quota_bytes)) {
    return MakeError(code::kLimitExceeded,
                     Format("The files total {}, which exceeds the workspace's quota of {}.",
                            FormatByteSize(total_bytes), FormatByteSize(workspace.quota_bytes)),
                     {"Narrow the pattern."});
  }
  const ConfinedDirectory state_directory = TRY(OpenStateDirectory(workspace));
  const fs::path directory = TRY(CreateFetchDirectory(state_directory));
  const ScopeExit remove_local_copies([&] { std::ignore = state_directory.RemovePath(directory); });
  const ReadPlan plan = TRY(BuildReadPlan(query, files, kStateLinkDirectory / directory));
  std::vector<fs::path> local_paths;
  for (const std::string& local_path : plan.local_paths)
    local_paths.push_back(fs::path(local_path).lexically_relative(kStateLinkDirectory));
  TRY(FetchFiles(access, state_directory, files, local_paths, total_bytes, context));

  auto outcome =
      duckdb_.ExecuteQuery(workspace, {.sql = plan.sql, .row_limit = row_limit}, sink, context);
  // Messages must show the remote paths, not the paths of the local copies.
  const auto replace_local_paths = [&](std::string& text) {
    for (size_t index = 0; index < files.size(); ++index) {
      text =
          ReplaceAll(ReplaceAll(text, Format("{}/{}", kSandboxWorkspace, plan.local_paths[index]),
                                plan.local_paths[index]),
                     plan.local_paths[index], files[index].path);
    }
  };
  if (!outcome) {
    Error& error = outcome.error();
    replace_local_paths(error.message);
    std::ranges::for_each(error.next_actions, replace_local_paths);
    if (error.code == code::kQueryFailed || error.code == code::kInvalidInput) {
      error.next_actions.emplace_back(
          R"(Set reader options in the query file, as in "options": {"delim": ";"}.)");
    }
    return outcome;
  }
  std::ranges::for_each(outcome->warnings, replace_local_paths);
  outcome->fields = {{"file_count", files.size()}, {"bytes", total_bytes}};
  return outcome;
}

// Reading the columns reads the file's contents, so it requires `Permission::kQuery`.
Result<std::vector<ColumnInfo>> StorageQueryService::ReadFileColumns(
    RequestContext& call, const AuthorizedConnection& access, const RemoteEntry& file) const {
  TRY(authorizer_.AuthorizeAgent(call, access.connection().id, Permission::kQuery));
  if (file.size > kMaxDescribedFileBytes) {
    return MakeError(
        code::kLimitExceeded,
        Format("The file is too large: {}; the limit for `describe` is {}. Query it instead.",
               FormatByteSize(file.size.value_or(0)), FormatByteSize(kMaxDescribedFileBytes)));
  }
  TableBuffer rows;
  TRY(ReadFiles(call.workspace(), access, {.path = file.path}, {file}, 1, rows, call.context));
  const ResultSchema schema = TRY(rows.FinalizeSchema());
  std::vector<ColumnInfo> columns;
  for (size_t index = 0; index < schema.names.size(); ++index) {
    columns.push_back({.name = schema.names[index], .type = FormatTypeName(schema.types[index])});
  }
  return columns;
}

}  // namespace penstock
