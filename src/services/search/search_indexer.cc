#include "services/search/search_indexer.h"

#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "crypto/digest.h"
#include "services/lineage/query_file.h"
#include "services/lineage/run_history.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

using search::Entry;
using search::Kind;
using search::Source;

constexpr size_t kMaxFileBytes = 256 << 10;
constexpr size_t kMaxQueryTextBytes = 4 << 20;  // The total for the query files of one source.
constexpr size_t kMaxQueryEntries = 2000;
constexpr int kMaxQueryDepth = 4;

using EntryReader = std::function<Result<std::vector<Entry>>()>;

// Reindexes the source `key` with `read_entries` only if the digest of `version` has changed.
Result<Source> UpdateSource(search::Index& index, const std::string& key,
                            const std::string& connection_id, std::string_view version,
                            const EntryReader& read_entries) {
  const std::string digest = EncodeHex(ComputeSha256(version));
  Source source = TRY(index.FindSource(key));
  if (source.version == digest) return source;
  const std::vector<Entry> entries = TRY(read_entries());
  source = {key, connection_id, digest, GetUnixMillis()};
  TRY(index.SaveSource(source, &entries));
  return source;
}

std::vector<Entry> BuildSchemaEntries(std::vector<TableInfo> tables) {
  std::ranges::sort(tables, {},
                    [](const TableInfo& table) { return std::tie(table.schema, table.name); });
  std::vector<Entry> entries;
  for (TableInfo& table : tables) {
    entries.push_back({Kind::kTable, table.schema, table.name, table.kind, table.comment});
    const std::string parent = entries.back().GetFullName();
    for (ColumnInfo& column : table.columns) {
      entries.push_back({Kind::kColumn, parent, std::move(column.name), std::move(column.type),
                         std::move(column.comment)});
    }
  }
  return entries;
}

// Returns one entry per paragraph or list item, so that a hit shows one rule instead of the file.
std::vector<Entry> BuildRuleEntries(const fs::path& directory, std::string_view markdown) {
  std::vector<Entry> entries;
  bool is_in_entry = false;
  for (const std::string& raw_line : SplitString(markdown, '\n')) {
    const std::string_view line = TrimWhitespace(raw_line);
    const bool starts_item = line.starts_with("- ") || line.starts_with("* ") ||
                             line.starts_with('#') || line.starts_with('|');
    if (!line.empty() && (!is_in_entry || starts_item)) {
      entries.push_back({.kind = Kind::kRule, .parent = directory, .name = "RULES.md"});
    }
    is_in_entry = !line.empty();
    if (is_in_entry) entries.back().text.append(line).push_back('\n');
  }
  return entries;
}

struct QueryFiles {
  std::vector<fs::path> paths;
  std::string version;
  size_t visited_count = 0;

  // Adds nothing for a `directory` that is missing or resolves outside the workspace.
  void CollectFiles(const ConfinedDirectory& workspace, const fs::path& directory, int depth = 1) {
    for (const auto& [name, status] :
         workspace.ListEntries(directory).value_or(std::vector<DirectoryEntry>())) {
      if (++visited_count > kMaxQueryEntries) return;
      const fs::path path = directory / name;
      if (S_ISDIR(status.st_mode) && depth < kMaxQueryDepth)
        CollectFiles(workspace, path, depth + 1);
      if (!S_ISREG(status.st_mode) || !IsQueryFile(path)) continue;
      paths.push_back(path);
      version += Format("{} {} {} {}\n", path.native(), status.st_size, status.st_ctim.tv_sec,
                        status.st_ctim.tv_nsec);
    }
  }
};

// A file that is unreadable or exceeds a byte limit is indexed by its name only.
std::vector<Entry> ReadQueryEntries(const ConfinedDirectory& workspace,
                                    const std::vector<fs::path>& paths) {
  std::vector<Entry> entries;
  size_t remaining_bytes = kMaxQueryTextBytes;
  for (const fs::path& path : paths) {
    const size_t max_bytes = std::min(kMaxFileBytes, remaining_bytes);
    entries.push_back({.kind = Kind::kQuery,
                       .parent = path.parent_path(),
                       .name = path.filename(),
                       .text = workspace.ReadContents(path, max_bytes).value_or("")});
    remaining_bytes -= entries.back().text.size();
  }
  return entries;
}

Result<std::vector<Entry>> ReadRelationEntries(Catalog& catalog,
                                               const std::vector<Relation>& relations) {
  std::vector<Entry> entries;
  for (const Relation& relation : relations) {
    std::vector<std::string> column_names;
    if (const auto run = TRY(FindRun(catalog, relation.run_id))) {
      for (api::ResultColumn& column : ListRunColumns(*run)) {
        column_names.push_back(std::move(column.name));
      }
    }
    entries.push_back(
        {Kind::kTable, "", relation.name, "relation", JoinStrings(column_names, ", ")});
  }
  return entries;
}

std::string MakeSchemaKey(const Connection& connection) { return "schema " + connection.id; }

}  // namespace

Result<std::optional<Source>> SearchIndexer::FindFreshSchema(const Connection& connection,
                                                             std::chrono::milliseconds ttl) const {
  Source source = TRY(index_.FindSource(MakeSchemaKey(connection)));
  // A failed read is retried after one minute for any nonzero `ttl`, because it may take seconds to
  // fail.
  if (!source.failure.empty() && ttl.count() > 0) ttl = std::chrono::minutes(1);
  const int64_t age = GetUnixMillis() - source.read_at;
  if (source.version != std::to_string(connection.revision) || age < 0 || age >= ttl.count()) {
    return std::nullopt;
  }
  return source;
}

Result<Source> SearchIndexer::IndexSchema(const AuthorizedConnection& access,
                                          const Context& context) const {
  const Connection& connection = access.connection();
  Source source{MakeSchemaKey(connection), connection.id, std::to_string(connection.revision)};
  auto tables = access.ListTables({.with_columns = true}, context);
  // The index is shared between callers, so one caller's cancellation is not stored as a failure.
  if (!tables && (context.stop_token.stop_requested() || tables.error().code == code::kCancelled)) {
    return std::unexpected(tables.error());
  }
  source.read_at = GetUnixMillis();
  if (!tables) source.failure = tables.error().message;
  const bool keep_entries = !tables && TRY(index_.FindSource(source.key)).version == source.version;
  const auto entries = BuildSchemaEntries(std::move(tables).value_or(std::vector<TableInfo>()));
  TRY(index_.SaveSource(source, keep_entries ? nullptr : &entries));
  return source;
}

Result<Source> SearchIndexer::IndexRules(const Connection& connection) const {
  return UpdateSource(
      index_, "rules " + connection.id, connection.id, connection.name + " " + connection.rules,
      [&] { return BuildRuleEntries(GetConnectionDirectory(connection.name), connection.rules); });
}

Result<Source> SearchIndexer::IndexQueries(const Workspace& workspace,
                                           const Connection& connection) const {
  const ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  QueryFiles files;
  files.CollectFiles(directory, GetConnectionDirectory(connection.name) / "queries");
  return UpdateSource(index_, Format("queries {} {}", workspace.id, connection.id), connection.id,
                      files.version, [&] { return ReadQueryEntries(directory, files.paths); });
}

Result<Source> SearchIndexer::IndexWorkspaceRules(const Workspace& workspace) const {
  const std::string text =
      TRY(OpenWorkspace(workspace)).ReadContents("RULES.md", kMaxFileBytes).value_or("");
  return UpdateSource(index_, "workspace rules " + workspace.id, "", text,
                      [&] { return BuildRuleEntries("", text); });
}

Result<Source> SearchIndexer::IndexRelations(const Workspace& workspace) const {
  const auto relations = TRY(ListRelations(catalog_, workspace.id));
  std::string version;
  for (const Relation& relation : relations) version += relation.name + " " + relation.run_id;
  return UpdateSource(index_, "relations " + workspace.id, "", version,
                      [&] { return ReadRelationEntries(catalog_, relations); });
}

}  // namespace penstock
