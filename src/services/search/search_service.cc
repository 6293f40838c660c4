#include "services/search/search_service.h"

#include <future>

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "search/tokenizer.h"

namespace penstock {
namespace {

using search::Hit;
using search::Kind;
using search::kKindNames;
using search::Source;

constexpr auto kSchemaReadTimeout = std::chrono::seconds(60);
constexpr size_t kMaxTextBytes = 500;
constexpr size_t kExcerptBytes = 100;
constexpr size_t kFailureExcerptBytes = 160;
constexpr size_t kMaxWarnings = 2;
// These two limits apply to a request without `limit`.
constexpr size_t kDefaultHitCount = 10;
constexpr size_t kDefaultResponseBytes = 1800;

Result<> ValidateSearchText(const std::string& text) {
  if (text.size() > kMaxTextBytes) {
    return MakeError(code::kLimitExceeded,
                     Format("`text` is {} bytes; the limit is {}.", text.size(), kMaxTextBytes),
                     {"Search for a few words."});
  }
  if (!search::Tokenize(text).empty()) return {};
  return MakeError(code::kUsage, "`text` contains no word to search for.",
                   {"connection search revenue"});
}

Result<std::optional<Kind>> ParseKind(std::string_view name) {
  if (name.empty()) return std::nullopt;
  const auto* it = std::ranges::find(kKindNames, name);
  if (it != kKindNames.end()) return static_cast<Kind>(it - kKindNames.begin());
  return MakeError(code::kUsage, Format("--kind must be table, column, rule or query, not \"{}\".",
                                        TruncateUtf8(name, 40)));
}

api::SearchHit MakeSearchHit(const search::Entry& entry, const std::string& connection,
                             std::string_view search_text) {
  api::SearchHit hit{.connection = connection,
                     .kind = std::string(kKindNames[std::to_underlying(entry.kind)]),
                     .name = entry.GetFullName()};
  if (!entry.type.empty() && entry.type != "table") {
    hit.type = search::MakeExcerpt(entry.type, "", kExcerptBytes);
  }
  if (!entry.text.empty()) hit.text = search::MakeExcerpt(entry.text, search_text, kExcerptBytes);
  return hit;
}

}  // namespace

// The index sources that one call is currently authorized to search.
class SearchService::Scope {
 public:
  Scope(const SearchService& service, RequestContext& call, const api::SearchRequest& request,
        std::optional<Kind> kind)
      : service_(service), call_(call), request_(request), kind_(kind) {}

  // Adds every source except the schemas, which `LoadSchemas` adds.
  Result<> CollectSources() {
    const Workspace& workspace = call_.workspace();
    if (request_.connection.empty() || IsDuckdb(request_.connection)) {
      const Connection duckdb{.id = std::string(kDuckdbName), .name = std::string(kDuckdbName)};
      AddSource(TRY(service_.indexer_.IndexRelations(workspace)), duckdb.name);
      AddSource(TRY(service_.indexer_.IndexQueries(workspace, duckdb)), duckdb.name);
    } else {
      TRY(AddConnection(TRY(AuthorizeConnection(request_.connection, Permission::kTest))));
    }
    if (!request_.connection.empty()) return {};
    AddSource(TRY(service_.indexer_.IndexWorkspaceRules(workspace)), "");
    for (const Connection& connection :
         TRY(ListAssignedConnections(service_.catalog_, workspace.id))) {
      if (const auto access = AuthorizeConnection(connection.id, Permission::kTest)) {
        TRY(AddConnection(*access));
      }
    }
    call_.audit.connection.clear();
    return {};
  }

  // Adds the schemas, and reindexes those older than `ttl` in parallel. Returns true if any was
  // reindexed.
  Result<bool> LoadSchemas(std::chrono::milliseconds ttl) {
    const Context context = call_.context.WithTimeout(kSchemaReadTimeout);
    std::vector<std::pair<std::string, std::future<Result<Source>>>> futures;
    failure_warnings_.clear();
    for (const AuthorizedConnection& access : schema_connections_) {
      const Connection& connection = access.connection();
      const auto cached = TRY(service_.indexer_.FindFreshSchema(connection, ttl));
      if (cached && cached->failure != kSchemaReadTimedOut) {
        AddSource(*cached, connection.name);
      } else {
        futures.emplace_back(connection.name, std::async(std::launch::async, [&] {
                               return service_.indexer_.IndexSchema(access, context);
                             }));
      }
    }
    for (auto& [name, future] : futures) AddSource(TRY(future.get()), name);
    return !futures.empty();
  }

  Result<std::vector<Hit>> FindHits(size_t max_count) const {
    std::vector<int64_t> source_ids;
    for (const auto& [id, name] : connection_by_source_id_) source_ids.push_back(id);
    return service_.index_.Search(request_.text, source_ids, kind_, max_count);
  }

  const std::string& GetConnectionName(const Hit& hit) const {
    return connection_by_source_id_.at(hit.source_id);
  }

  std::vector<std::string> GetWarnings() const {
    if (!permission_warning_.empty()) return {permission_warning_};
    std::vector<std::string> warnings = failure_warnings_;
    if (warnings.size() > kMaxWarnings) {
      warnings.resize(kMaxWarnings);
      warnings.push_back(Format("The same applies to {} more connections.",
                                failure_warnings_.size() - kMaxWarnings));
    }
    return warnings;
  }

 private:
  Result<AuthorizedConnection> AuthorizeConnection(std::string_view name_or_id,
                                                   Permission permission) const {
    return service_.authorizer_.AuthorizeAgent(call_, name_or_id, permission);
  }

  Result<> AddConnection(const AuthorizedConnection& access) {
    const Connection& connection = access.connection();
    AddSource(TRY(service_.indexer_.IndexRules(connection)), connection.name);
    AddSource(TRY(service_.indexer_.IndexQueries(call_.workspace(), connection)), connection.name);
    const bool includes_schema = !kind_ || kind_ == Kind::kTable || kind_ == Kind::kColumn;
    if (access.spec().category != Category::kDatabase || !includes_schema) return {};
    if (auto describe_access = AuthorizeConnection(connection.id, Permission::kDescribe)) {
      schema_connections_.push_back(*std::move(describe_access));
    } else if (!request_.connection.empty()) {
      permission_warning_ =
          Format("{} lacks the grant `schema`, so its tables were not searched.", connection.name);
    }
    return {};
  }

  void AddSource(const Source& source, const std::string& connection) {
    connection_by_source_id_[source.id] = connection;
    if (source.failure.empty()) return;
    failure_warnings_.push_back(
        Format("The schema of {} is missing or outdated in the search index. {}", connection,
               search::MakeExcerpt(source.failure, "", kFailureExcerptBytes)));
  }

  const SearchService& service_;
  RequestContext& call_;
  const api::SearchRequest& request_;
  const std::optional<Kind> kind_;
  std::vector<AuthorizedConnection> schema_connections_;
  std::map<int64_t, std::string> connection_by_source_id_;
  std::vector<std::string> failure_warnings_;
  std::string permission_warning_;
};

Result<api::SearchResponse> SearchService::Search(RequestContext& call,
                                                  const api::SearchRequest& request) const {
  TRY(ValidateSearchText(request.text));
  const std::optional<Kind> kind = TRY(ParseKind(request.kind));
  call.audit.detail = request.text;
  auto response = SearchOnce(call, request, kind);
  // The index fails as `retryable` after it has replaced a corrupt file with an empty one.
  if (!response && response.error().retryable) return SearchOnce(call, request, kind);
  return response;
}

Result<api::SearchResponse> SearchService::SearchOnce(RequestContext& call,
                                                      const api::SearchRequest& request,
                                                      std::optional<Kind> kind) const {
  Scope scope(*this, call, request, kind);
  TRY(scope.CollectSources());
  TRY(scope.LoadSchemas(request.refresh ? std::chrono::milliseconds(0) : kSchemaTtl));
  const size_t max_count = request.limit.value_or(kDefaultHitCount);
  // The extra hit shows whether the results are truncated.
  std::vector<Hit> hits = TRY(scope.FindHits(max_count + 1));
  if (hits.empty() && TRY(scope.LoadSchemas(kSchemaTtlAfterMiss))) {
    hits = TRY(scope.FindHits(max_count + 1));
  }

  api::SearchResponse response{.warnings = scope.GetWarnings()};
  size_t response_bytes = api::Serialize(response.warnings).size();
  for (const Hit& hit : hits | std::views::take(max_count)) {
    api::SearchHit result = MakeSearchHit(hit.entry, scope.GetConnectionName(hit), request.text);
    if (!request.limit) response_bytes += api::Serialize(result).size() + 1;
    if (!request.limit && response_bytes > kDefaultResponseBytes) break;
    response.results.push_back(std::move(result));
  }
  response.count = response.results.size();
  response.truncated = response.count < hits.size();
  if (response.truncated) {
    response.next_actions = {"Add words, or --connection, --kind or --limit."};
  } else if (hits.empty()) {
    response.next_actions = {"Try another word, or `connection describe NAME`."};
  }
  return response;
}

}  // namespace penstock
