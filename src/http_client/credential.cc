#include "http_client/credential.h"

namespace penstock::http_client {

Result<Token> Credential::GetToken(const Context& context) {
  MutexLock lock(mutex_);
  while (!fetch_finished_.wait_until(lock.native(), context.stop_token, context.deadline,
                                     [this]() REQUIRES(mutex_) { return !is_fetching_; })) {
    TRY(context.CheckActive());
  }
  if (token_ && Clock::now() < token_->renewal_time) return *token_;

  is_fetching_ = true;
  lock.Unlock();
  Result<Token> token = fetch_token_(context);
  lock.Lock();
  is_fetching_ = false;
  if (token) token_ = *token;
  fetch_finished_.notify_all();
  return token;
}

bool Credential::InvalidateToken(const Token& rejected_token) {
  if (!fetch_token_) return false;
  const MutexLock lock(mutex_);
  if (token_ && token_->value == rejected_token.value) token_.reset();
  return true;
}

}  // namespace penstock::http_client
