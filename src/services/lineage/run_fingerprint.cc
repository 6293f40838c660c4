#include "services/lineage/run_fingerprint.h"

#include "base/format.h"
#include "catalog/connection_names.h"
#include "catalog/relations.h"
#include "catalog/runs.h"
#include "results/naming.h"

namespace penstock {
namespace {

bool IsRunOfConnection(const Run& run, const Relation& relation, const Connection& connection) {
  for (int64_t revision = connection.revision; revision > 0; --revision) {
    const std::string version = FormatSourceVersion(connection.id, revision);
    if (ComputeRunFingerprint(relation.source_key, version, run.text) == run.fingerprint) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string FormatSourceVersion(std::string_view connection_id, int64_t revision) {
  return Format("{} {}", connection_id, revision);
}

std::string ComputeRunFingerprint(std::string_view source_key, std::string_view source_version,
                                  std::string_view text) {
  return ComputeJsonDigest({source_key, source_version, text});
}

Result<> ResolveRunConnections(Catalog& catalog) {
  const std::vector<std::string> run_ids = TRY(ListUnresolvedRunIds(catalog));
  if (run_ids.empty()) return {};
  std::vector<Connection> connections = TRY(ListConnections(catalog));
  return catalog.RunTransaction([&]() -> Result<> {
    for (const std::string& run_id : run_ids) {
      const auto found_run = TRY(FindRun(catalog, run_id));
      const Run& run = found_run.value();
      const auto relation = TRY(FindRelation(catalog, run.workspace_id, run.relation_name));
      // The connection that has the run's name is nearly always the match, so it is tried first.
      std::ranges::partition(connections, [&](const Connection& connection) {
        return connection.name == run.connection;
      });
      const auto match = std::ranges::find_if(connections, [&](const Connection& connection) {
        return relation && IsRunOfConnection(run, *relation, connection);
      });
      const bool is_found = match != connections.end();
      TRY(SetRunConnectionId(catalog, run_id, is_found ? match->id : ""));
      if (is_found && match->name != run.connection) {
        TRY(RenameRunConnection(catalog, run.workspace_id, match->id, match->name));
      }
    }
    return {};
  });
}

}  // namespace penstock
