#include "catalog/tokens.h"

#include "base/context.h"

namespace penstock {
namespace {

const std::string kSelect =
    "SELECT t.id, t.name, t.user, t.created_by, w.id, w.name, t.created_at, t.expires_at, "
    "t.last_used_at "
    "FROM tokens t JOIN workspaces w ON w.id = t.workspace_id ";
const std::string kSelectValid =
    kSelect +
    "JOIN users creator ON creator.name = t.created_by WHERE w.owner = t.user "
    "AND (creator.is_admin OR creator.name = t.user) AND (expires_at = 0 OR expires_at > ?) ";

Token ReadToken(const Row& row) {
  return {row.GetText(0), row.GetText(1),    row.GetText(2),    row.GetText(3),   row.GetText(4),
          row.GetText(5), row.GetInteger(6), row.GetInteger(7), row.GetInteger(8)};
}

}  // namespace

Result<> AddToken(Catalog& catalog, const Token& token, std::string_view hash) {
  return catalog.RunTransaction([&]() -> Result<> {
    return catalog.Execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
                           {token.id, hash, token.name, token.user, token.workspace_id,
                            token.created_at, token.expires_at, token.created_by});
  });
}

Result<std::vector<Token>> ListTokens(Catalog& catalog) {
  return catalog.QueryAll(kSelect + "ORDER BY t.created_at", {}, ReadToken);
}

Result<> DeleteToken(Catalog& catalog, std::string_view id) {
  return catalog.RunTransaction(
      [&]() -> Result<> { return catalog.Execute("DELETE FROM tokens WHERE id = ?", {id}); });
}

Result<bool> IsTokenValid(Catalog& catalog, std::string_view id) {
  return TRY(catalog.QueryOne(kSelectValid + "AND t.id = ?", {GetUnixMillis(), id},
                              ReadFirstColumnText))
      .has_value();
}

Result<std::optional<Token>> AuthenticateToken(Catalog& catalog, std::string_view hash) {
  const int64_t now = GetUnixMillis();
  auto token = TRY(catalog.QueryOne(kSelectValid + "AND hash = ?", {now, hash}, ReadToken));
  if (token && now - token->last_used_at > 60'000) {
    TRY(catalog.Execute("UPDATE tokens SET last_used_at = ? WHERE id = ?", {now, token->id}));
  }
  return token;
}

}  // namespace penstock
