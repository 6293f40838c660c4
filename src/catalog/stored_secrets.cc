#include "catalog/stored_secrets.h"

#include "base/context.h"

namespace penstock {

Result<> AddStoredSecret(Catalog& catalog, const CredentialSource& source) {
  return catalog.RunTransaction([&]() -> Result<> {
    return catalog.Execute("INSERT INTO stored_secrets VALUES (?, ?, ?)",
                           {source.store, source.reference, GetUnixMillis()});
  });
}

Result<> DeleteStoredSecret(Catalog& catalog, const CredentialSource& source) {
  return catalog.Execute("DELETE FROM stored_secrets WHERE store = ? AND reference = ?",
                         {source.store, source.reference});
}

Result<std::vector<CredentialSource>> ListUnusedSecrets(Catalog& catalog, int64_t cutoff_time) {
  return catalog.QueryAll(
      "SELECT store, reference FROM stored_secrets WHERE created_at < ? AND reference NOT IN "
      "(SELECT value ->> 'reference' FROM connections, json_each(credentials))",
      {cutoff_time},
      [](const Row& row) { return CredentialSource{row.GetText(0), row.GetText(1)}; });
}

}  // namespace penstock
