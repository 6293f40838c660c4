#include "engine/worker/views.h"

#include "base/format.h"
#include "base/text.h"
#include "engine/protocol/process_layout.h"

namespace penstock::engine {
namespace {

constexpr std::string_view kCommentPrefix = "Penstock relation, from run ";

}  // namespace

Result<> RelationViews::LoadCatalog(duckdb_connection connection, ViewSyncResponse& response) {
  const auto rows = TRY(duck::QueryStrings(connection, R"(
      SELECT 'table', table_name, schema_name, '', '' FROM system.main.duckdb_tables()
      WHERE database_name = 'workspace'
      UNION ALL
      SELECT 'view', view_name, schema_name, comment, sql FROM system.main.duckdb_views()
      WHERE database_name = 'workspace' AND NOT internal)"));
  run_ids_.clear();
  user_object_names_.clear();
  for (const auto& row : rows) {
    const std::string& comment = row[3];
    const bool in_main = row[2] == "main";
    if (in_main && comment.starts_with(kCommentPrefix)) {
      // A view that reads a path outside `kResultsMount` gets an empty run id, so it is replaced.
      const bool reads_mount = row[4].contains(Format("'{}/", kResultsMount));
      run_ids_[ToLower(row[1])] = reads_mount ? comment.substr(kCommentPrefix.size()) : "";
      continue;
    }
    if (in_main) user_object_names_.insert(ToLower(row[1]));
    (row[0] == "table" ? response.user_tables : response.user_views)
        .push_back(BuildQualifiedName({row[2]}, row[1]));
  }
  return {};
}

std::vector<RelationViews::Change> RelationViews::PlanChanges(
    const ViewSyncRequest& request) const {
  std::vector<Change> changes;
  std::set<std::string> stale_names;
  if (request.is_full_sync) {
    for (const auto& [name, run_id] : run_ids_) stale_names.insert(name);
  }
  for (const auto& [name, run_id, select_sql] : request.views) {
    const std::string key = ToLower(name);
    const auto existing_view = run_ids_.find(key);
    if (run_id.empty()) {
      if (existing_view != run_ids_.end()) stale_names.insert(key);
      continue;
    }
    stale_names.erase(key);
    if (user_object_names_.contains(key) ||
        (existing_view != run_ids_.end() && existing_view->second == run_id))
      continue;
    changes.push_back({key, run_id,
                       Format("CREATE OR REPLACE VIEW {0} AS {1}; COMMENT ON VIEW {0} IS '{2}{3}';",
                              QuoteByDoubling(name, '"'), select_sql, kCommentPrefix, run_id)});
  }
  for (const std::string& name : stale_names) {
    changes.push_back({name, "", Format("DROP VIEW IF EXISTS {};", QuoteByDoubling(name, '"'))});
  }
  return changes;
}

Result<> RelationViews::ApplyChanges(duckdb_connection connection,
                                     std::span<const Change> changes) {
  std::string script = "BEGIN;";
  for (const Change& change : changes) script += change.sql;
  if (auto result = duck::Execute(connection, script + "COMMIT"); !result) {
    std::ignore = duck::Execute(connection, "ROLLBACK");
    return result;
  }
  for (const Change& change : changes) {
    if (change.run_id.empty()) {
      run_ids_.erase(change.name);
    } else {
      run_ids_[change.name] = change.run_id;
    }
  }
  return {};
}

Result<ViewSyncResponse> RelationViews::Sync(duckdb_connection connection,
                                             const ViewSyncRequest& request) {
  const MutexLock lock(mutex_);
  // A cancelled request may run after a later one, and must not revert it.
  if (request.generation < generation_) return ViewSyncResponse();
  generation_ = request.generation;
  ViewSyncResponse response{.is_complete = true};
  if (request.is_full_sync) TRY(LoadCatalog(connection, response));
  const std::vector<Change> changes = PlanChanges(request);
  // Apply all changes in one transaction. If that fails, apply each separately, so that one result
  // with missing files does not block the others.
  if (!changes.empty() && !ApplyChanges(connection, changes)) {
    for (const Change& change : changes)
      response.is_complete &= ApplyChanges(connection, {&change, 1}).has_value();
  }
  return response;
}

bool RelationViews::IsRelation(std::string_view name) {
  const MutexLock lock(mutex_);
  return run_ids_.contains(ToLower(name));
}

}  // namespace penstock::engine
