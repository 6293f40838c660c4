#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connector_api/database.h"
#include "connectors/snowflake/account.h"
#include "http_client/rows.h"
#include "sql/parameters.h"

namespace penstock::connectors::snowflake {

// One login on the protocol that Snowflake's drivers use. Use from one thread at a time.
class ServerSession {
 public:
  // `client` and `account` must outlive it.
  ServerSession(http_client::Client& client, const Account& account)
      : client_(client), account_(account) {}

  Result<> LogIn(const Context& context);

  // Runs `statement` at most once, tagged with `run_id`, and streams its rows to `sink`. If the
  // statement's outcome is unknown when this fails, the statement is aborted on the server first.
  Result<QueryOutcome> ExecuteStatement(const sql::Statement& statement, std::string_view run_id,
                                        std::optional<uint64_t> row_limit, BatchSink& sink,
                                        const Context& context);

  // Executes one of the connector's own statements.
  Result<http_client::TextRows> ReadRows(std::string text, const Context& context);

  // Ignores a failure, since the server expires an idle session.
  void LogOut();

 private:
  // The root of a reply, which is valid until the next request.
  using Reply = const http_client::Node*;

  enum class OnSessionEnd { kFail, kLogInAgain };

  Result<Reply> SendRequest(http_client::Request request, const std::string& token,
                            const Context& context);
  Result<Reply> SendInSession(http_client::Request request, OnSessionEnd on_session_end,
                              const Context& context);
  Result<> StoreTokens(const http_client::Node& data, std::string_view session_token_key);
  Result<Reply> WaitForResult(http_client::Request submission, std::string& query_id,
                              const Context& context);
  void AbortStatement(const std::string& request_id, const std::string& query_id);
  std::string RedactTokens(std::string text) const;
  std::string FormatError(const http_client::Node& reply) const;

  http_client::Client& client_;
  const Account& account_;
  http_client::JsonPage parser_;
  std::string session_token_;
  std::string master_token_;
  std::vector<std::string> used_tokens_;
  int64_t statement_count_ = 0;
};

// Returns true if `error` is a failed statement with the Snowflake error `number`.
bool HasErrorNumber(const Error& error, std::string_view number);

}  // namespace penstock::connectors::snowflake
