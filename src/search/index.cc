#include "search/index.h"

#include <algorithm>

#include "base/context.h"
#include "base/format.h"
#include "base/json.h"
#include "search/tokenizer.h"

namespace penstock::search {
namespace {

constexpr const char* kSchema =
#include "search/index.sql.inc"
    ;

constexpr int64_t kUnusedSourceTtlMillis = 30 * 86'400'000LL;
constexpr size_t kMinCandidateCount = 50;

int64_t GetFirstEntryId(int64_t source_id, Kind kind = Kind::kTable) {
  return source_id << 32 | std::to_underlying(kind) << 28;
}

Entry ReadEntry(const Row& row) {
  return {static_cast<Kind>(row.GetInteger(0) >> 28 & 15), row.GetText(1), row.GetText(2),
          row.GetText(3), row.GetText(4)};
}

std::string ComputeDigest(const std::vector<Entry>& entries) {
  size_t digest = entries.size();
  for (const Entry& entry : entries) {
    for (const std::string* part : {&entry.parent, &entry.name, &entry.type, &entry.text}) {
      digest = digest * 1'000'003 + std::hash<std::string>()(*part);
    }
  }
  return std::to_string(digest);
}

Result<> ReplaceEntries(Catalog& database, int64_t source_id, const std::vector<Entry>& entries) {
  const SqlValues range = {GetFirstEntryId(source_id), GetFirstEntryId(source_id + 1) - 1};
  TRY(database.Execute("DELETE FROM words WHERE rowid BETWEEN ? AND ?", range));
  TRY(database.Execute("DELETE FROM entries WHERE id BETWEEN ? AND ?", range));
  // FTS5 flushes a segment whenever a rowid is lower than the previous one, so entries are inserted
  // in order of kind.
  for (const Kind kind : {Kind::kTable, Kind::kColumn, Kind::kRule, Kind::kQuery}) {
    int64_t id = GetFirstEntryId(source_id, kind);
    for (const Entry& entry : entries) {
      if (entry.kind != kind) continue;
      TRY(database.Execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                           {++id, entry.parent, entry.name, entry.type, entry.text}));
      // The file name RULES.md and the directory name queries are constant, so they are not
      // indexed.
      const std::string name = kind == Kind::kRule    ? ""
                               : kind == Kind::kQuery ? fs::path(entry.name).stem().string()
                                                      : entry.name;
      TRY(database.Execute(
          "INSERT INTO words (rowid, whole, name, text, parent) VALUES (?, ?, ?, ?, ?)",
          {id, JoinTokens(name), Tokenize(name), Tokenize(entry.text),
           kind <= Kind::kColumn ? Tokenize(entry.parent) : ""}));
    }
  }
  return {};
}

Result<> RemoveSources(Catalog& database, std::string_view condition, SqlValue value) {
  const auto ids =
      TRY(database.QueryAll(Format("DELETE FROM sources WHERE {} RETURNING id", condition), {value},
                            [](const Row& row) { return row.GetInteger(0); }));
  for (const int64_t id : ids) TRY(ReplaceEntries(database, id, {}));
  return {};
}

}  // namespace

std::string Entry::GetFullName() const {
  return parent.empty() ? name : parent + (kind <= Kind::kColumn ? "." : "/") + name;
}

template <class Operation>
std::invoke_result_t<Operation, Catalog&> Index::RunWithDatabase(Operation operation) {
  const MutexLock lock(mutex_);
  auto result = [&]() REQUIRES(mutex_) -> std::invoke_result_t<Operation, Catalog&> {
    if (!database_) {
      database_ = TRY(Catalog::Open(path_, {&kSchema, 1}));
      TRY(database_->RunTransaction([&]() REQUIRES(mutex_) {
        return RemoveSources(*database_, "abs(read_at) < ?",
                             GetUnixMillis() - kUnusedSourceTtlMillis);
      }));
    }
    return operation(*database_);
  }();
  if (result) return result;
  database_.reset();
  for (const char* suffix : {"", "-wal", "-shm"}) unlink((path_.string() + suffix).c_str());
  result.error().retryable = true;
  return result;
}

Result<Source> Index::FindSource(const std::string& key) {
  return TRY(RunWithDatabase([&](Catalog& database) {
           return database.QueryOne(
               "SELECT connection_id, stamp, read_at, failure, id FROM sources WHERE key = ?",
               {key}, [&](const Row& row) {
                 return Source{key,
                               row.GetText(0),
                               row.GetText(1),
                               row.GetInteger(2),
                               row.GetText(3),
                               row.GetInteger(4)};
               });
         }))
      .value_or(Source{.key = key});
}

Result<> Index::SaveSource(Source& source, const std::vector<Entry>* entries) {
  const std::string digest = entries != nullptr ? ComputeDigest(*entries) : "";
  return RunWithDatabase([&](Catalog& database) {
    return database.RunTransaction([&]() -> Result<> {
      std::string old_digest;
      TRY(database.ForEachRow(
          "INSERT INTO sources (id, key, connection_id, stamp, read_at, failure) "
          "VALUES (1 + (random() & 0x3fffffff), ?1, ?2, ?3, ?4, ?5) ON CONFLICT (key) DO UPDATE "
          "SET connection_id = ?2, stamp = ?3, read_at = ?4, failure = ?5 RETURNING id, digest",
          {source.key, source.connection_id, source.version, source.read_at, source.failure},
          [&](const Row& row) {
            source.id = row.GetInteger(0);
            old_digest = row.GetText(1);
          }));
      if (entries == nullptr || digest == old_digest) return {};
      TRY(database.Execute("UPDATE sources SET digest = ? WHERE id = ?", {digest, source.id}));
      return ReplaceEntries(database, source.id, *entries);
    });
  });
}

// The next two functions ignore errors, because a failure deletes the index, which has the same
// effect.

void Index::ExpireConnection(std::string_view connection_id) {
  if (access(path_.c_str(), F_OK) != 0) return;
  // A negative `read_at` counts as stale, and its absolute value still gives the time of last use.
  std::ignore = RunWithDatabase([&](Catalog& database) {
    return database.Execute(
        "UPDATE sources SET read_at = -read_at WHERE connection_id = ? AND read_at > 0",
        {connection_id});
  });
}

void Index::RemoveConnection(std::string_view connection_id) {
  if (access(path_.c_str(), F_OK) != 0) return;
  std::ignore = RunWithDatabase([&](Catalog& database) {
    return database.RunTransaction(
        [&] { return RemoveSources(database, "connection_id = ?", connection_id); });
  });
}

Result<std::vector<Hit>> Index::Search(std::string_view text, std::span<const int64_t> source_ids,
                                       std::optional<Kind> kind, size_t limit) {
  Json scopes = Json::array();
  for (const int64_t source_id : source_ids) {
    for (size_t kind_index = 0; kind_index < kKindNames.size(); ++kind_index) {
      const auto scope_kind = static_cast<Kind>(kind_index);
      if (kind.value_or(scope_kind) == scope_kind)
        scopes.push_back(GetFirstEntryId(source_id, scope_kind) >> 28);
    }
  }
  std::vector<Hit> hits;
  for (const bool requires_all_terms : {true, false}) {
    const std::string expression = BuildMatchExpression(text, requires_all_terms);
    if (expression.empty() || !hits.empty()) break;
    hits = TRY(RunWithDatabase([&](Catalog& database) {
      return database.QueryAll(
          "SELECT id, parent, name, type, text FROM ("
          "  SELECT rowid AS id, bm25(words, 8, 6, 2, 1) AS score FROM words"
          "  WHERE words MATCH ? AND rowid >> 28 IN (SELECT value FROM json_each(?))"
          "  ORDER BY score, id LIMIT ?"
          ") JOIN entries USING (id) ORDER BY score, id",
          {expression, SerializeJson(scopes),
           static_cast<int64_t>(std::max(limit, kMinCandidateCount))},
          [](const Row& row) { return Hit{row.GetInteger(0) >> 32, ReadEntry(row)}; });
    }));
  }
  // A long comment lowers the BM25 score, so exact name matches are moved to the front.
  const std::string joined_tokens = JoinTokens(text);
  std::ranges::stable_sort(hits, {}, [&](const Hit& hit) {
    const Entry& entry = hit.entry;
    const bool is_exact_name =
        entry.kind <= Kind::kColumn && JoinTokens(entry.name) == joined_tokens;
    return is_exact_name ? entry.kind : Kind::kQuery;
  });
  hits.resize(std::min(hits.size(), limit));
  return hits;
}

Result<std::vector<Entry>> Index::ListNames(int64_t source_id, Kind kind) {
  const int64_t first_id = GetFirstEntryId(source_id, kind);
  return RunWithDatabase([&](Catalog& database) {
    return database.QueryAll(
        "SELECT id, parent, name, '', '' FROM entries WHERE id BETWEEN ? AND ?",
        {first_id, first_id + (1 << 28) - 1}, ReadEntry);
  });
}

}  // namespace penstock::search
