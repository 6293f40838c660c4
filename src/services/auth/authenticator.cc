#include "services/auth/authenticator.h"

#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "catalog/one_time_tokens.h"
#include "crypto/password.h"

namespace penstock {
namespace {

constexpr std::chrono::minutes kAttemptWindow(15);
// The lowest limit is per name and address, so an attacker needs several addresses to lock an
// account.
constexpr PasswordAttemptCounts kMaxAttempts{
    .by_name_and_address = 5, .by_name = 25, .by_address = 50};
constexpr int64_t kMinPasswordCharacters = 12;
constexpr size_t kMaxPasswordBytes = 1024;

int64_t ToMillis(std::chrono::milliseconds duration) { return duration.count(); }

Result<> CheckPassword(Catalog& catalog, const ClientIdentity& client, std::string_view name,
                       std::string_view password) {
  // The attempt is counted before verification, so that concurrent attempts cannot exceed the
  // limit.
  TRY(catalog.RunTransaction([&]() -> Result<> {
    const PasswordAttemptCounts attempts = TRY(CountPasswordAttempts(
        catalog, name, client.address, GetUnixMillis() - ToMillis(kAttemptWindow)));
    if (attempts.by_name_and_address >= kMaxAttempts.by_name_and_address ||
        attempts.by_name >= kMaxAttempts.by_name ||
        attempts.by_address >= kMaxAttempts.by_address) {
      return MakeError(code::kTooManyAttempts, "There were too many failed password attempts.",
                       {Format("Try again in {} minutes, or ask an admin for a new invitation.",
                               kAttemptWindow.count())});
    }
    return AddPasswordAttempt(catalog, name, client.address);
  }));
  if (!TRY(VerifyPassword(password, TRY(GetPasswordHash(catalog, name))))) {
    return MakeError(code::kAuthFailed, "The name or the password is wrong.");
  }
  return ResetPasswordAttempts(catalog, name, client.address);
}

Result<std::string> HashNewPassword(std::string_view password) {
  const auto character_count =
      std::ranges::count_if(password, [](char byte) { return (byte & 0xc0) != 0x80; });
  if (character_count < kMinPasswordCharacters || password.size() > kMaxPasswordBytes) {
    return MakeError(code::kInvalidInput,
                     Format("A password must have at least {} characters and at most {} bytes.",
                            kMinPasswordCharacters, kMaxPasswordBytes));
  }
  return HashPassword(password);
}

}  // namespace

Result<WebSession> Authenticator::CompleteSignIn(const ClientIdentity& client,
                                                 std::string_view method, std::string_view name,
                                                 const Result<>& outcome) const {
  // An unknown `name` is not recorded, because it may be a password typed in the wrong field.
  const User user = TRY(FindUser(catalog_, name)).value_or(User());
  AuditRecord record{.timestamp = GetUnixMillis(),
                     .user = user.name,
                     .user_id = user.id,
                     .transport = "console",
                     .operation = "sign_in",
                     .detail = Format("{} from {}", method, client.address),
                     .outcome = outcome ? "ok" : outcome.error().code,
                     .message = outcome ? "" : outcome.error().message};
  // `kMaxAttempts` bounds the number of wrong-password records. Other failures are unbounded.
  if (outcome || outcome.error().code == code::kAuthFailed) {
    TRY(audit_log_.AddRecord(record));
  } else {
    audit_log_.AddRefusal(std::move(record), /*is_anonymous=*/true);
  }
  if (!outcome) return std::unexpected(outcome.error());
  return OpenWebSession(catalog_, name, GetUnixMillis() + ToMillis(kWebSessionLifetime));
}

Result<WebSession> Authenticator::SignInWithLink(const ClientIdentity& client,
                                                 std::string_view token) const {
  const auto consume_link = [&]() -> Result<OneTimeTokenClaims> {
    // The link appears in the browser's command line, which other OS users can read.
    if (client.os_user && *client.os_user != geteuid() && *client.os_user != 0) {
      return MakeError(code::kForbidden, "This link works only for the OS user who runs Penstock.",
                       {"Ask for an invitation: `penstock users invite NAME`."});
    }
    return ConsumeToken(catalog_, kSignInLink, token);
  };
  const Result<OneTimeTokenClaims> link = consume_link();
  return CompleteSignIn(client, "one-time link", link ? link->user : "",
                        link.transform([](const OneTimeTokenClaims&) {}));
}

Result<WebSession> Authenticator::SignInWithPassword(const ClientIdentity& client,
                                                     std::string_view name,
                                                     std::string_view password) const {
  name = TruncateUtf8(TrimWhitespace(name), 256);
  return CompleteSignIn(client, "password", name, CheckPassword(catalog_, client, name, password));
}

Result<std::string> Authenticator::GetInvitedUserName(std::string_view token) const {
  return TRY(ReadOneTimeToken(catalog_, kInvitationLink, token)).user;
}

Result<WebSession> Authenticator::AcceptInvitation(const ClientIdentity& client,
                                                   std::string_view token,
                                                   std::string_view password) const {
  const auto invited_user = GetInvitedUserName(token);
  if (!invited_user)
    return CompleteSignIn(client, "invitation", "", std::unexpected(invited_user.error()));
  const std::string& name = *invited_user;
  const std::string hash = TRY(HashNewPassword(password));
  return CompleteSignIn(client, "invitation", name, catalog_.RunTransaction([&]() -> Result<> {
    TRY(ConsumeToken(catalog_, kInvitationLink, token));
    return ReplacePassword(catalog_, name, hash);
  }));
}

Result<WebSession> Authenticator::ChangePassword(const ClientIdentity& client, const User& user,
                                                 std::string_view current_password,
                                                 std::string_view password) const {
  const auto change_password = [&]() -> Result<> {
    const std::string hash = TRY(HashNewPassword(password));
    TRY(CheckPassword(catalog_, client, user.name, current_password));
    return ReplacePassword(catalog_, user.name, hash);
  };
  return CompleteSignIn(client, "change of password", user.name, change_password());
}

}  // namespace penstock
