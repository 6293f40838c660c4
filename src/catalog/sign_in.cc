#include "catalog/sign_in.h"

#include "base/context.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

Result<std::optional<User>> FindSessionUser(Catalog& catalog, std::string_view key,
                                            SqlValue proof_hash) {
  const auto name = TRY(catalog.QueryOne(
      "SELECT user FROM web_sessions WHERE key_hash = ? AND expires_at > ?"
      " AND proof_hash = coalesce(?, proof_hash)",
      {EncodeHex(ComputeSha256(key)), GetUnixMillis(), proof_hash}, ReadFirstColumnText));
  if (!name) return std::nullopt;
  return FindUser(catalog, *name);
}

}  // namespace

Result<WebSession> OpenWebSession(Catalog& catalog, std::string_view user, int64_t expires_at) {
  WebSession session{.key = GenerateRandomHex(32), .proof = GenerateRandomHex(32)};
  TRY(catalog.Execute("DELETE FROM web_sessions WHERE expires_at <= ?", {GetUnixMillis()}));
  TRY(catalog.Execute("INSERT INTO web_sessions VALUES (?, ?, ?, ?)",
                      {EncodeHex(ComputeSha256(session.key)),
                       EncodeHex(ComputeSha256(session.proof)), user, expires_at}));
  return session;
}

Result<std::optional<User>> FindUserByWebSession(Catalog& catalog, const WebSession& session) {
  return FindSessionUser(catalog, session.key, EncodeHex(ComputeSha256(session.proof)));
}

Result<std::optional<User>> FindUserByWebSessionKey(Catalog& catalog, std::string_view key) {
  return FindSessionUser(catalog, key, nullptr);
}

Result<> CloseWebSession(Catalog& catalog, std::string_view key) {
  return catalog.Execute("DELETE FROM web_sessions WHERE key_hash = ?",
                         {EncodeHex(ComputeSha256(key))});
}

Result<bool> HasWebCredentials(Catalog& catalog) {
  return TRY(catalog.QueryOne("SELECT 1 FROM web_sessions WHERE expires_at > ?1"
                              " UNION ALL SELECT 1 FROM links WHERE expires_at > ?1"
                              " UNION ALL SELECT 1 FROM tokens"
                              " UNION ALL SELECT 1 FROM passwords LIMIT 1",
                              {GetUnixMillis()}, [](const Row&) { return true; }))
      .has_value();
}

Result<std::string> GetPasswordHash(Catalog& catalog, std::string_view user) {
  return TRY(catalog.QueryOne("SELECT hash FROM passwords WHERE user = ?", {user},
                              ReadFirstColumnText))
      .value_or("");
}

Result<> ReplacePassword(Catalog& catalog, std::string_view user, std::string_view hash) {
  return catalog.RunTransaction([&]() -> Result<> {
    TRY(catalog.Execute("DELETE FROM passwords WHERE user = ?", {user}));
    TRY(catalog.Execute("DELETE FROM web_sessions WHERE user = ?", {user}));
    TRY(catalog.Execute("DELETE FROM links WHERE user = ?", {user}));
    TRY(catalog.Execute("DELETE FROM password_attempts WHERE name = ?", {user}));
    if (hash.empty()) return {};
    return catalog.Execute("INSERT INTO passwords VALUES (?, ?)", {user, hash});
  });
}

Result<> RevokeDelegatedAccess(Catalog& catalog, std::string_view creator) {
  TRY(catalog.Execute("DELETE FROM tokens WHERE created_by = ?1 AND user <> ?1", {creator}));
  return catalog.Execute("DELETE FROM links WHERE payload ->> 'created_by' = ?1 AND user <> ?1",
                         {creator});
}

Result<> RevokeAccess(Catalog& catalog, std::string_view user) {
  return catalog.RunTransaction([&]() -> Result<> {
    TRY(catalog.Execute("DELETE FROM tokens WHERE user = ?", {user}));
    TRY(RevokeDelegatedAccess(catalog, user));
    return ReplacePassword(catalog, user, "");
  });
}

Result<PasswordAttemptCounts> CountPasswordAttempts(Catalog& catalog, std::string_view name,
                                                    std::string_view address, int64_t since) {
  TRY(catalog.Execute("DELETE FROM password_attempts WHERE at < ?", {since}));
  return *TRY(catalog.QueryOne(
      "SELECT sum(name = ?1 AND address = ?2), sum(name = ?1), sum(address = ?2)"
      " FROM password_attempts WHERE name = ?1 OR address = ?2",
      {name, address}, [](const Row& row) {
        return PasswordAttemptCounts{row.GetInteger(0), row.GetInteger(1), row.GetInteger(2)};
      }));
}

Result<> AddPasswordAttempt(Catalog& catalog, std::string_view name, std::string_view address) {
  return catalog.Execute("INSERT INTO password_attempts VALUES (?, ?, ?)",
                         {name, address, GetUnixMillis()});
}

Result<> ResetPasswordAttempts(Catalog& catalog, std::string_view name, std::string_view address) {
  return catalog.Execute("DELETE FROM password_attempts WHERE name = ? AND address = ?",
                         {name, address});
}

}  // namespace penstock
