#include "connectors/snowflake/server_session.h"

#include <algorithm>

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "connectors/snowflake/result.h"

namespace penstock::connectors::snowflake {
namespace {

// Snowflake selects a result's format and encodings by the driver's name and version. These values
// name the driver whose protocol this file implements. APPLICATION identifies Penstock.
constexpr std::string_view kDriverName = "PythonConnector";
constexpr std::string_view kDriverVersion = "4.1.1";
constexpr std::string_view kApplicationName = "Penstock";

constexpr std::string_view kDefaultQueryTag = "penstock";
constexpr int kChunkMegabytes = 48;
constexpr int64_t kMaxTimeoutSeconds = 604'800;
constexpr int kMaxRedirects = 3;
constexpr int kMaxRenewals = 2;
constexpr int kMaxAbortAttempts = 5;
constexpr size_t kMaxMessageBytes = 2000;
// A shorter token is not redacted: it cannot be a real token, and may match a word of a message.
constexpr size_t kMinRedactedBytes = 16;

constexpr std::string_view kStatementNotRunning = "000605";
constexpr std::string_view kStatementTimedOut = "000630";
constexpr std::string_view kSessionTokenExpired = "390112";

bool IsSuccess(const http_client::Node& reply) { return reply["success"].text() == "true"; }

bool HasCode(const http_client::Node& reply, std::initializer_list<std::string_view> codes) {
  return std::ranges::contains(codes, reply["code"].text());
}

bool IsInProgress(const http_client::Node& reply) { return HasCode(reply, {"333333", "333334"}); }

// These codes mean that the session token is invalid, the session no longer exists, or the master
// token is unknown, expired or invalid.
bool HasSessionEnded(const http_client::Node& reply) {
  return HasCode(reply, {"390104", "390111", "390113", "390114", "390115"});
}

// These codes mean that the role is not granted, or that the role, warehouse, database or schema
// does not exist.
bool IsContextInvalid(const http_client::Node& reply) {
  return HasCode(reply, {"390186", "390189", "390201"});
}

std::string FormatErrorSuffix(std::string_view number) { return Format(" (error {})", number); }

std::string GenerateUuid() {
  const std::string hex = GenerateRandomHex(15);
  return Format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                hex.substr(15, 3), hex.substr(18));
}

http_client::Request CreatePost(std::string path, const Json& body,
                                const std::string& request_id = GenerateUuid()) {
  return {.method = "POST",
          .url = std::move(path),
          .query = {{"requestId", request_id}},
          .body = SerializeJson(body)};
}

Json BuildBinding(const sql::Value& value) {
  using enum sql::Value::Kind;
  switch (value.kind) {
    case kNull:
      return {{"type", "ANY"}, {"value", nullptr}};
    case kBoolean:
      return {{"type", "BOOLEAN"}, {"value", value.text}};
    case kBytes:
      return {{"type", "BINARY"}, {"value", EncodeHex(value.text)}};
    case kText:
      return {{"type", "TEXT"}, {"value", value.text}};
    default:
      return {{"type", value.text.find_first_of("eE") == std::string::npos ? "FIXED" : "REAL"},
              {"value", value.text}};
  }
}

}  // namespace

bool HasErrorNumber(const Error& error, std::string_view number) {
  return error.code == code::kQueryFailed && error.message.ends_with(FormatErrorSuffix(number));
}

std::string ServerSession::RedactTokens(std::string text) const {
  for (const std::string& token : used_tokens_) {
    if (token.size() >= kMinRedactedBytes) text = ReplaceAll(text, token, "[hidden]");
  }
  return text;
}

std::string ServerSession::FormatError(const http_client::Node& reply) const {
  const std::string message =
      http_client::RedactUrls(RedactTokens(std::string(reply["message"].text())));
  return std::string(TruncateUtf8(message, kMaxMessageBytes)) +
         FormatErrorSuffix(reply["code"].text());
}

Result<ServerSession::Reply> ServerSession::SendRequest(http_client::Request request,
                                                        const std::string& token,
                                                        const Context& context) {
  request.max_bytes = kMaxChunkBytes;
  request.headers = {{"Accept", "application/snowflake"}};
  if (!token.empty()) {
    request.headers.emplace_back("Authorization", Format("Snowflake Token=\"{}\"", token));
  }
  http_client::Response response = TRY(client_.SendRequest(request, context));
  // The client rejects a location outside the account's origin.
  for (int count = 0; count < kMaxRedirects && (response.status == 307 || response.status == 308);
       ++count) {
    request.url = response.GetHeader("location");
    request.query.clear();
    response = TRY(client_.SendRequest(request, context));
  }
  if (!response.ok()) {
    response.body = RedactTokens(std::move(response.body));
    return client_.MakeHttpError(response);
  }
  const Reply reply = TRY(parser_.Parse(std::move(response.body), kServiceName));
  if ((*reply)["success"].is_null())
    return http_client::MakeBadReplyError(kServiceName, "sent a reply without `success`");
  return reply;
}

Result<> ServerSession::StoreTokens(const http_client::Node& data,
                                    std::string_view session_token_key) {
  const std::string_view session_token = data[session_token_key].text();
  const std::string_view master_token = data["masterToken"].text();
  if (session_token.empty() || master_token.empty()) {
    return http_client::MakeBadReplyError(kServiceName, "sent no session token or no master token");
  }
  session_token_ = used_tokens_.emplace_back(session_token);
  master_token_ = used_tokens_.emplace_back(master_token);
  return {};
}

Result<> ServerSession::LogIn(const Context& context) {
  const std::string token = TRY(CreateLoginToken(account_));
  used_tokens_.push_back(token);
  // TIMEZONE is not set, so that expressions use the user's or the account's zone.
  const Json parameters{{"PYTHON_CONNECTOR_QUERY_RESULT_FORMAT", "ARROW"},
                        {"CLIENT_RESULT_CHUNK_SIZE", kChunkMegabytes},
                        {"CLIENT_VALIDATE_DEFAULT_PARAMETERS", true},
                        {"AUTOCOMMIT", true}};
  const Json login{
      {"CLIENT_APP_ID", kDriverName},
      {"CLIENT_APP_VERSION", kDriverVersion},
      {"CLIENT_ENVIRONMENT", {{"APPLICATION", kApplicationName}, {"OS", "Linux"}}},
      {"ACCOUNT_NAME", account_.name},
      {"LOGIN_NAME", account_.user},
      {"AUTHENTICATOR", account_.private_key ? "SNOWFLAKE_JWT" : "PROGRAMMATIC_ACCESS_TOKEN"},
      {"TOKEN", token},
      {"SESSION_PARAMETERS", parameters}};
  http_client::Request request = CreatePost("/session/v1/login-request", {{"data", login}});
  std::ranges::copy(account_.login_parameters, std::back_inserter(request.query));

  Result<Reply> reply = SendRequest(std::move(request), "", context);
  if (!reply) {
    Error& error = reply.error();
    if (error.code == code::kForbidden || error.code == code::kNotFound) {
      error.next_actions = {"Ask the connection's owner to check `account` and `api_url`."};
    }
    return std::unexpected(std::move(error));
  }
  if (IsSuccess(**reply)) return StoreTokens((**reply)["data"], "token");
  const std::string message = "Snowflake refused the login: " + FormatError(**reply);
  if (IsContextInvalid(**reply)) {
    return MakeError(code::kInvalidSettings, message,
                     {"Ask the connection's owner to check `role`, `warehouse`, `database` and "
                      "`schema`, and the role's grants on them."});
  }
  return MakeError(code::kAuthFailed, message,
                   {"Ask the connection's owner to check `account`, `user` and `credential`."});
}

Result<ServerSession::Reply> ServerSession::SendInSession(http_client::Request request,
                                                          OnSessionEnd on_session_end,
                                                          const Context& context) {
  for (int renewal_count = 0;; ++renewal_count) {
    Reply reply = TRY(SendRequest(request, session_token_, context));
    const bool is_token_expired = HasCode(*reply, {kSessionTokenExpired});
    if (!is_token_expired && !HasSessionEnded(*reply)) return reply;

    // An earlier attempt may have been accepted, so every later one is marked as a retry.
    std::ranges::copy(std::exchange(request.retry_query, {}), std::back_inserter(request.query));
    const bool can_renew = renewal_count < kMaxRenewals;
    if (can_renew && is_token_expired) {
      const Json body{{"oldSessionToken", session_token_}, {"requestType", "RENEW"}};
      reply = TRY(SendRequest(CreatePost("/session/token-request", body), master_token_, context));
      if (IsSuccess(*reply)) {
        TRY(StoreTokens((*reply)["data"], "sessionToken"));
        continue;
      }
    }
    if (!can_renew || on_session_end == OnSessionEnd::kFail) {
      return MakeError(code::kAuthFailed, "Snowflake ended the session: " + FormatError(*reply),
                       {"Run the query again."});
    }
    TRY(LogIn(context));
  }
}

// Sets `query_id` as soon as it is known. A submission is never repeated in a new session, where
// the server might not recognize its request id, but a result can be fetched from any session.
Result<ServerSession::Reply> ServerSession::WaitForResult(http_client::Request submission,
                                                          std::string& query_id,
                                                          const Context& context) {
  Reply reply = TRY(SendInSession(std::move(submission), OnSessionEnd::kFail, context));
  for (int poll_count = 0;; poll_count = std::min(poll_count + 1, 100)) {
    const http_client::Node& data = (*reply)["data"];
    if (!data["queryId"].text().empty()) query_id = data["queryId"].text();
    if (!IsInProgress(*reply)) return reply;
    const std::string path(data["getResultUrl"].text());
    if (path.empty())
      return http_client::MakeBadReplyError(kServiceName,
                                            "sent no `getResultUrl` for a running query");
    TRY(http_client::SleepBeforePoll(poll_count, context));
    reply = TRY(SendInSession({.url = path}, OnSessionEnd::kLogInAgain, context));
  }
}

void ServerSession::AbortStatement(const std::string& request_id, const std::string& query_id) {
  const Context context = http_client::MakeCleanupContext();
  if (!query_id.empty()) {
    const std::string path = Format("/queries/{}/abort-request", PercentEncode(query_id));
    std::ignore =
        SendInSession(CreatePost(path, Json::object()), OnSessionEnd::kLogInAgain, context);
    return;
  }
  // The abort may arrive before the server has registered the submission.
  for (int attempt = 0; attempt < kMaxAbortAttempts; ++attempt) {
    if (!http_client::SleepBeforePoll(attempt, context)) return;
    const Result<Reply> reply =
        SendInSession(CreatePost("/queries/v1/abort-request", {{"requestId", request_id}}),
                      OnSessionEnd::kFail, context);
    if (!reply || !HasCode(**reply, {kStatementNotRunning})) return;
  }
}

Result<QueryOutcome> ServerSession::ExecuteStatement(const sql::Statement& statement,
                                                     std::string_view run_id,
                                                     std::optional<uint64_t> row_limit,
                                                     BatchSink& sink, const Context& context) {
  TRY(context.CheckActive());
  // The account's own defaults could allow a second statement, or truncate a result silently.
  const Json parameters{
      {"MULTI_STATEMENT_COUNT", 1},
      {"ROWS_PER_RESULTSET", row_limit.value_or(0)},
      {"STATEMENT_TIMEOUT_IN_SECONDS",
       std::min<int64_t>(context.GetRemainingTime().count() / 1000 + 2, kMaxTimeoutSeconds)},
      {"QUERY_TAG", run_id.empty() ? kDefaultQueryTag : run_id}};
  const int64_t now = GetUnixMillis();
  Json body{{"sqlText", statement.text},
            {"asyncExec", false},
            {"sequenceId", ++statement_count_},
            {"querySubmissionTime", now},
            {"parameters", parameters}};
  for (size_t index = 0; index < statement.values.size(); ++index) {
    body["bindings"][std::to_string(index + 1)] = BuildBinding(statement.values[index]);
  }
  // A retry with the same request id returns the outcome of the first attempt.
  const std::string request_id = GenerateUuid();
  http_client::Request submission = CreatePost("/queries/v1/query-request", body, request_id);
  submission.retry_query = {{"clientStartTime", std::to_string(now)}, {"retryCount", "1"}};

  std::string query_id;
  const Result<Reply> outcome = WaitForResult(std::move(submission), query_id, context);
  if (!outcome) {
    AbortStatement(request_id, query_id);
    return std::unexpected(outcome.error());
  }
  const http_client::Node& reply = **outcome;
  if (HasCode(reply, {kStatementTimedOut})) {
    return MakeError(code::kTimeout, FormatError(reply),
                     {"Narrow the query, or increase the timeout."});
  }
  if (!IsSuccess(reply)) {
    return MakeError(code::kQueryFailed, FormatError(reply),
                     {"Correct the query. `connection describe` lists the tables and columns."});
  }
  std::vector<std::string> warnings =
      TRY(ReadResult(client_, reply["data"], sink, row_limit, context));
  warnings.insert(warnings.begin(), statement.warnings.begin(), statement.warnings.end());
  return QueryOutcome{.warnings = std::move(warnings), .fields = {{"query_id", query_id}}};
}

Result<http_client::TextRows> ServerSession::ReadRows(std::string text, const Context& context) {
  http_client::TextRows rows;
  TRY(ExecuteStatement({.text = std::move(text)}, "", std::nullopt, rows, context));
  return rows;
}

void ServerSession::LogOut() {
  http_client::Request request = CreatePost("/session", Json::object());
  request.query.emplace_back("delete", "true");
  std::ignore =
      SendInSession(std::move(request), OnSessionEnd::kFail, http_client::MakeCleanupContext());
}

}  // namespace penstock::connectors::snowflake
