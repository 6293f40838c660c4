#include "services/search/name_suggester.h"

#include <set>

#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "search/tokenizer.h"
#include "sql/dialect.h"

namespace penstock {
namespace {

using search::Entry;
using search::Kind;

constexpr auto kSchemaReadTimeout = std::chrono::seconds(5);
constexpr size_t kMaxNameBytes = 256;
constexpr size_t kMaxSuggestions = 3;

// Returns the kind and the unqualified name of the unknown object in `message`, if any.
std::optional<Entry> ParseUnknownName(std::string_view message, const sql::Dialect& dialect) {
  for (const auto& [kind, prefix, suffix] : dialect.error_patterns) {
    const size_t start = message.find(prefix);
    if (start == std::string_view::npos) continue;
    const std::string_view remainder = message.substr(start + prefix.size());
    const size_t end = suffix.empty() ? remainder.find_first_of(" ;\n") : remainder.find(suffix);
    if (end == std::string_view::npos && !suffix.empty()) continue;
    std::string name = ReplaceAll(remainder.substr(0, end), "\"", "");
    while (name.ends_with('.')) name.pop_back();
    name.erase(0, name.rfind('.') + 1);
    if (name.empty() || name.size() > kMaxNameBytes) continue;
    const bool is_table = kind == sql::ErrorPattern::Kind::kTable;
    return Entry{.kind = is_table ? Kind::kTable : Kind::kColumn, .name = name};
  }
  return std::nullopt;
}

// Returns the full names of the `entries` that `name` is most likely a misspelling of.
std::vector<std::string> FindSimilarEntries(const std::string& name,
                                            const std::vector<Entry>& entries) {
  std::map<std::string, std::vector<const Entry*>> entries_by_key;
  for (const Entry& entry : entries)
    entries_by_key[search::JoinTokens(entry.name)].push_back(&entry);
  std::vector<std::string> keys;
  for (const auto& [key, matches] : entries_by_key) keys.push_back(key);
  const std::string target_key = search::JoinTokens(name);
  std::vector<std::string> similar_keys = FindSimilarNames(target_key, keys);
  if (entries_by_key.contains(target_key)) similar_keys = {target_key};

  std::vector<std::string> names;
  for (const std::string& key : similar_keys) {
    for (const Entry* entry : entries_by_key[key]) {
      if (names.size() < kMaxSuggestions) names.push_back(entry->GetFullName());
    }
  }
  return names;
}

// Keeps the `columns` whose table name appears in `query`.
std::vector<Entry> FilterColumnsByQuery(std::vector<Entry> columns, std::string query) {
  const auto is_separator = [](char c) { return c > 0 && !IsLetter(c) && !IsDigit(c) && c != '_'; };
  std::ranges::replace_if(query, is_separator, ' ');
  const std::vector<std::string> tokens = SplitString(ToLower(query), ' ');
  const std::set<std::string> words(tokens.begin(), tokens.end());
  std::erase_if(columns, [&](const Entry& column) {
    return !words.contains(ToLower(column.parent.substr(column.parent.find_last_of(". -") + 1)));
  });
  return columns;
}

bool ExistsInDuckdb(Catalog& catalog, const Workspace& workspace, std::string_view name) {
  return FindRelation(catalog, workspace.id, name).value_or(std::nullopt) ||
         FindUserObject(catalog, workspace.id, name).value_or(std::nullopt);
}

}  // namespace

Error NameSuggester::AddSuggestions(RequestContext& call, const AuthorizedConnection& access,
                                    const QueryRequest& request, Error error) const {
  const sql::Dialect* dialect = access.spec().dialect;
  if (dialect == nullptr || error.code != code::kQueryFailed) return error;
  const auto unknown_entry = ParseUnknownName(error.message, *dialect);
  if (!unknown_entry) return error;
  if (unknown_entry->kind == Kind::kTable &&
      ExistsInDuckdb(catalog_, call.workspace(), unknown_entry->name)) {
    error.message += Format("\n{} is in DUCKDB, and {} cannot read it.", unknown_entry->name,
                            access.connection().name);
    error.next_actions.insert(error.next_actions.begin(),
                              "Run this query on DUCKDB. To join, first store the source's rows "
                              "with `connection query`.");
    return error;
  }
  auto names = SuggestNames(call, access.connection(), request, *unknown_entry, kSchemaTtl);
  // No match, or an exact match for the unknown name, indicates that the indexed schema is
  // outdated.
  if (names && (names->empty() || names->front().ends_with("." + unknown_entry->name))) {
    names = SuggestNames(call, access.connection(), request, *unknown_entry, kSchemaTtlAfterMiss);
  }
  if (names && !names->empty()) {
    error.next_actions.insert(error.next_actions.begin(),
                              Format("Did you mean {}?", JoinStrings(*names, " or ")));
  }
  return error;
}

Result<search::Source> NameSuggester::LoadSchema(const AuthorizedConnection& access,
                                                 std::chrono::milliseconds ttl,
                                                 const Context& call_context) const {
  if (auto cached = TRY(indexer_.FindFreshSchema(access.connection(), ttl))) return *cached;
  const Context context = call_context.WithTimeout(kSchemaReadTimeout);
  search::Source source = TRY(indexer_.IndexSchema(access, context));
  if (!source.failure.empty() && !context.CheckActive()) {
    source.failure = kSchemaReadTimedOut;
    TRY(index_.SaveSource(source, nullptr));
  }
  return source;
}

Result<std::vector<std::string>> NameSuggester::SuggestNames(RequestContext& call,
                                                             const Connection& connection,
                                                             const QueryRequest& request,
                                                             const Entry& unknown_entry,
                                                             std::chrono::milliseconds ttl) const {
  const AuthorizedConnection access =
      TRY(authorizer_.AuthorizeAgent(call, connection.id, Permission::kDescribe));
  const search::Source source = TRY(LoadSchema(access, ttl, call.context));
  const auto entries = TRY(index_.ListNames(source.id, unknown_entry.kind));
  if (unknown_entry.kind == Kind::kColumn) {
    const std::string query =
        request.text + " " + GetString(request.operation, access.spec().dialect->statement_key);
    auto names = FindSimilarEntries(unknown_entry.name, FilterColumnsByQuery(entries, query));
    if (!names.empty()) return names;
  }
  return FindSimilarEntries(unknown_entry.name, entries);
}

}  // namespace penstock
