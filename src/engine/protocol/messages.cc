#include "engine/protocol/messages.h"

namespace penstock::engine {
namespace {

Json EncodeFields(const QueryRequest& request) {
  return {{"sql", request.sql},
          {"row_limit", request.row_limit},
          {"select_only", request.is_select_only},
          {"trace", request.is_traced}};
}

Json EncodeFields(const ViewSyncRequest& request) {
  Json views = Json::array();
  for (const ViewDefinition& view : request.views) {
    views.push_back({{"name", view.name}, {"run_id", view.run_id}, {"select", view.select_sql}});
  }
  return {{"views", std::move(views)},
          {"full_sync", request.is_full_sync},
          {"generation", request.generation}};
}

Json EncodeFields(const MemoryLimitRequest& request) {
  return {{"memory_limit", request.limit_bytes}, {"sequence", request.sequence}};
}

}  // namespace

Json EncodeRequest(const Request& request) {
  return std::visit([](const auto& alternative) { return EncodeFields(alternative); }, request);
}

Request DecodeRequest(const Json& message) {
  if (message.contains("views")) {
    ViewSyncRequest request{.is_full_sync = GetBool(message, "full_sync"),
                            .generation = GetInteger(message, "generation")};
    for (const Json& view : GetMember(message, "views")) {
      request.views.emplace_back(GetString(view, "name"), GetString(view, "run_id"),
                                 GetString(view, "select"));
    }
    return request;
  }
  if (message.contains("memory_limit")) {
    return MemoryLimitRequest{
        .limit_bytes = static_cast<uint64_t>(GetInteger(message, "memory_limit")),
        .sequence = GetInteger(message, "sequence")};
  }
  return QueryRequest{.sql = GetString(message, "sql"),
                      .row_limit = GetInteger(message, "row_limit"),
                      .is_select_only = GetBool(message, "select_only"),
                      .is_traced = GetBool(message, "trace")};
}

StatementNotification StatementNotification::FromJson(const Json& message) {
  StatementNotification notification{.may_change_schema = GetBool(message, "may_change_schema")};
  if (const Json& trace = GetMember(message, "trace"); !trace.is_null()) {
    notification.trace = Trace::FromJson(trace);
  }
  return notification;
}

Json StatementNotification::ToJson() const {
  return {{"may_change_schema", may_change_schema}, {"trace", trace ? trace->ToJson() : Json()}};
}

QueryResponse QueryResponse::FromJson(const Json& message) {
  return {.warnings = GetStrings(message, "warnings")};
}

Json QueryResponse::ToJson() const { return {{"warnings", warnings}}; }

ViewSyncResponse ViewSyncResponse::FromJson(const Json& message) {
  return {.is_complete = GetBool(message, "complete"),
          .user_tables = GetStrings(message, "user_tables"),
          .user_views = GetStrings(message, "user_views")};
}

Json ViewSyncResponse::ToJson() const {
  return {{"complete", is_complete}, {"user_tables", user_tables}, {"user_views", user_views}};
}

}  // namespace penstock::engine
