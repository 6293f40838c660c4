#pragma once

#include "catalog/catalog.h"

namespace penstock {

struct User {
  std::string name;
  bool is_admin = false;
  std::string id;           // Assigned by `SaveUser`. Unlike `name`, it is never reused.
  bool is_revoked = false;  // Blocks calls by this user and by their workspaces' agents.
};

Result<std::optional<User>> FindUser(Catalog& catalog, std::string_view name);
Result<std::vector<User>> ListUsers(Catalog& catalog);
// Inserts `user`, or updates `is_admin` if a user with that name exists.
Result<> SaveUser(Catalog& catalog, const User& user);
Result<> SetUserRevoked(Catalog& catalog, std::string_view name, bool is_revoked);
Result<> DeleteUser(Catalog& catalog, std::string_view name);

}  // namespace penstock
