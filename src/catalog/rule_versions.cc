#include "catalog/rule_versions.h"

namespace penstock {
namespace {

constexpr int64_t kMaxUserVersions = 50;
constexpr int64_t kMaxAgentVersionsPerGroup = 10;

RuleVersion ReadRuleVersion(const Row& row) {
  return {.version = row.GetInteger(0),
          .saved_at = row.GetInteger(1),
          .user = row.GetText(2),
          .workspace = row.GetText(3),
          .rules = row.GetText(4)};
}

}  // namespace

Result<> AddRuleVersion(Catalog& catalog, std::string_view connection_id,
                        const RuleVersion& new_version) {
  TRY(
      catalog.Execute("UPDATE rule_versions SET lifetime_ms = ? - saved_at "
                      "WHERE connection_id = ? AND lifetime_ms IS NULL",
                      {new_version.saved_at, connection_id}));
  TRY(catalog.Execute(
      "INSERT INTO rule_versions SELECT ?1, coalesce(max(version), 0) + 1, ?2, ?3, ?4, NULL, ?5 "
      "FROM rule_versions WHERE connection_id = ?1",
      {connection_id, new_version.saved_at, new_version.user, new_version.workspace,
       new_version.rules}));
  // Three groups of agent versions are retained: the newest, those that were current the longest,
  // and the first of each recent day. A burst of edits evicts only the first group.
  return catalog.Execute(
      "WITH own AS (SELECT version, saved_at, workspace, lifetime_ms FROM rule_versions "
      "WHERE connection_id = ?1), by_agent AS (SELECT * FROM own WHERE workspace <> '') "
      "DELETE FROM rule_versions WHERE connection_id = ?1 "
      "AND version NOT IN (SELECT version FROM own WHERE workspace = '' ORDER BY 1 DESC LIMIT ?2) "
      "AND version NOT IN (SELECT version FROM by_agent ORDER BY 1 DESC LIMIT ?3) "
      "AND version NOT IN (SELECT version FROM by_agent ORDER BY lifetime_ms DESC LIMIT ?3) "
      "AND version NOT IN (SELECT min(version) FROM by_agent GROUP BY saved_at / 86400000 "
      "ORDER BY 1 DESC LIMIT ?3)",
      {connection_id, kMaxUserVersions, kMaxAgentVersionsPerGroup});
}

Result<std::vector<RuleVersion>> ListRuleVersions(Catalog& catalog,
                                                  std::string_view connection_id) {
  return catalog.QueryAll(
      "SELECT version, saved_at, user, workspace, substr(rules, 1, 200) FROM rule_versions "
      "WHERE connection_id = ? ORDER BY version DESC",
      {connection_id}, ReadRuleVersion);
}

Result<std::optional<RuleVersion>> FindRuleVersion(Catalog& catalog, std::string_view connection_id,
                                                   int64_t version) {
  return catalog.QueryOne(
      "SELECT version, saved_at, user, workspace, rules FROM rule_versions "
      "WHERE connection_id = ? AND version = ?",
      {connection_id, version}, ReadRuleVersion);
}

}  // namespace penstock
