#include "catalog/users.h"

#include "base/context.h"
#include "base/random.h"
#include "catalog/lookup_cache.h"

namespace penstock {
namespace {

User ReadUser(const Row& row) {
  return {.name = row.GetText(0),
          .is_admin = row.GetInteger(1) != 0,
          .id = row.GetText(2),
          .is_revoked = row.GetInteger(3) != 0};
}

}  // namespace

Result<std::optional<User>> FindUser(Catalog& catalog, std::string_view name) {
  static LookupCache<User> cache;
  return cache.FindOrLoad(catalog, std::string(name), [&] {
    return catalog.QueryOne("SELECT name, is_admin, id, is_revoked FROM users WHERE name = ?",
                            {name}, ReadUser);
  });
}

Result<std::vector<User>> ListUsers(Catalog& catalog) {
  return catalog.QueryAll("SELECT name, is_admin, id, is_revoked FROM users ORDER BY name", {},
                          ReadUser);
}

Result<> SaveUser(Catalog& catalog, const User& user) {
  return catalog.Execute(
      "INSERT INTO users (name, is_admin, created_at, id) VALUES (?, ?, ?, ?) "
      "ON CONFLICT (name) DO UPDATE SET is_admin = excluded.is_admin",
      {user.name, int64_t{user.is_admin}, GetUnixMillis(), "usr." + GenerateRandomHex(8)});
}

Result<> SetUserRevoked(Catalog& catalog, std::string_view name, bool is_revoked) {
  return catalog.Execute("UPDATE users SET is_revoked = ? WHERE name = ?",
                         {int64_t{is_revoked}, name});
}

Result<> DeleteUser(Catalog& catalog, std::string_view name) {
  return catalog.RunTransaction(
      [&]() -> Result<> { return catalog.Execute("DELETE FROM users WHERE name = ?", {name}); });
}

}  // namespace penstock
