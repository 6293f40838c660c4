#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/context.h"
#include "base/mutex.h"

namespace penstock::http_client {

struct Token {
  std::string value;
  std::string scheme = "Bearer";
  Clock::time_point renewal_time = Clock::time_point::max();
  std::string instance_url;  // The API base URL from the token response, if it has one.
};

// Caches a token, and fetches a new one at its `renewal_time` or after `InvalidateToken`.
// Thread-safe: if several callers need a new token, only one fetches it.
class Credential {
 public:
  using TokenFetcher = std::function<Result<Token>(const Context&)>;

  explicit Credential(TokenFetcher fetch_token) : fetch_token_(std::move(fetch_token)) {}
  // Creates a credential whose token cannot be renewed.
  explicit Credential(Token static_token) : token_(std::move(static_token)) {}

  Result<Token> GetToken(const Context& context);

  // Removes `rejected_token` from the cache. Returns false if the credential cannot be renewed.
  bool InvalidateToken(const Token& rejected_token);

 private:
  const TokenFetcher fetch_token_;
  Mutex mutex_;
  std::condition_variable_any fetch_finished_;
  bool is_fetching_ GUARDED_BY(mutex_) = false;
  std::optional<Token> token_ GUARDED_BY(mutex_);
};

}  // namespace penstock::http_client
