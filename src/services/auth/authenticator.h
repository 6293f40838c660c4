#pragma once

#include <sys/types.h>

#include <chrono>

#include "access/audit_log.h"
#include "catalog/sign_in.h"

// Authenticates console clients. Each attempt is recorded in the audit log.
namespace penstock {

namespace code {
inline constexpr std::string_view kSignInRequired = "sign_in_required";
inline constexpr std::string_view kTooManyAttempts = "too_many_attempts";
}  // namespace code

inline constexpr std::chrono::days kWebSessionLifetime(14);

struct ClientIdentity {
  std::string address;
  std::optional<uid_t> os_user;  // Set only for a browser on this host.
};

// Thread-safe.
class Authenticator {
 public:
  Authenticator(Catalog& catalog, AuditLog& audit_log) : catalog_(catalog), audit_log_(audit_log) {}

  Result<WebSession> SignInWithLink(const ClientIdentity& client, std::string_view token) const;
  Result<WebSession> SignInWithPassword(const ClientIdentity& client, std::string_view name,
                                        std::string_view password) const;

  // Returns the name of the user that the invitation `token` was issued for.
  Result<std::string> GetInvitedUserName(std::string_view token) const;

  // `AcceptInvitation` and `ChangePassword` revoke the user's other sessions.
  Result<WebSession> AcceptInvitation(const ClientIdentity& client, std::string_view token,
                                      std::string_view password) const;
  Result<WebSession> ChangePassword(const ClientIdentity& client, const User& user,
                                    std::string_view current_password,
                                    std::string_view password) const;

 private:
  // Audits the attempt, and opens a session if `outcome` is a success.
  Result<WebSession> CompleteSignIn(const ClientIdentity& client, std::string_view method,
                                    std::string_view name, const Result<>& outcome) const;

  Catalog& catalog_;
  AuditLog& audit_log_;
};

}  // namespace penstock
