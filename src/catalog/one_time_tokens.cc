#include "catalog/one_time_tokens.h"

#include "base/context.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

Result<OneTimeTokenClaims> QueryClaims(Catalog& catalog, const OneTimeTokenKind& kind,
                                       std::string_view sql, SqlValues values) {
  auto claims = TRY(catalog.QueryOne(sql, values, [](const Row& row) {
    return OneTimeTokenClaims{.user = row.GetText(0),
                              .payload = ParseJson(row.GetText(1)).value_or(Json())};
  }));
  if (claims) return std::move(*claims);
  return MakeError(code::kLinkExpired, "This link has expired, or was already used.",
                   {std::string(kind.renewal_action)});
}

}  // namespace

Result<std::string> IssueOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                      const OneTimeTokenClaims& claims) {
  std::string token = EncodeBase64Url(GenerateRandomBytes(32));
  const int64_t now = GetUnixMillis();
  TRY(catalog.Execute(
      "INSERT INTO links VALUES (?, ?, ?, ?, ?)",
      {EncodeHex(ComputeSha256(token)), kind.name, claims.user, SerializeJson(claims.payload),
       now + std::chrono::milliseconds(kind.ttl).count()}));
  TRY(
      catalog.Execute("DELETE FROM links WHERE expires_at <= ? OR rowid IN (SELECT rowid FROM links"
                      " WHERE kind = ? AND user = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                      {now, kind.name, claims.user, kind.max_per_user}));
  return token;
}

Result<bool> HasOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                             std::string_view user) {
  return TRY(catalog.QueryOne("SELECT 1 FROM links WHERE kind = ? AND user = ? AND expires_at > ?",
                              {kind.name, user, GetUnixMillis()}, [](const Row&) { return true; }))
      .has_value();
}

Result<OneTimeTokenClaims> ReadOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                            std::string_view token) {
  return QueryClaims(
      catalog, kind,
      "SELECT user, payload FROM links WHERE token_hash = ? AND kind = ? AND expires_at > ?",
      {EncodeHex(ComputeSha256(token)), kind.name, GetUnixMillis()});
}

Result<OneTimeTokenClaims> ConsumeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                        std::string_view token, std::string_view user) {
  return QueryClaims(catalog, kind,
                     "DELETE FROM links WHERE token_hash = ? AND kind = ? AND expires_at > ?"
                     " AND ? IN ('', user) RETURNING user, payload",
                     {EncodeHex(ComputeSha256(token)), kind.name, GetUnixMillis(), user});
}

}  // namespace penstock
