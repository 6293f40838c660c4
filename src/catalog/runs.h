#pragma once

#include "base/json.h"
#include "catalog/catalog.h"

namespace penstock {

// A relation, table or file that a run read.
struct RunInput {
  std::string kind;  // "relation", "table" or "file"
  std::string name;  // For a file, its path or glob relative to the workspace root.
  // The version that was read: the id of the run that created the relation or table, or a stamp of
  // the files.
  std::string version;

  bool operator==(const RunInput&) const = default;
};

struct Lineage {
  std::vector<RunInput> inputs;
  // The reasons why `inputs` may be incomplete, or why a rerun would be unsafe. One sentence each.
  std::vector<std::string> gaps;
};

struct Run {
  std::string id;
  std::string workspace_id;
  int64_t started_at = 0;
  double duration_ms = 0;
  std::string user;
  std::string transport;
  std::string operation;  // "query", "inventory", "db", ...
  std::string connection;
  std::string query_file;
  std::string outcome = "ok";  // "ok" or the error code.
  std::string message;
  std::string relation_name;  // The relation that it stored, even if since replaced.
  int64_t row_count = 0;
  std::string fingerprint;
  Json columns = Json::array();  // [{name, type}]
  std::vector<std::string> warnings;
  Lineage lineage;
  Json arguments;             // The arguments that repeat the operation.
  std::string text;           // The exact text that was executed.
  std::string inline_rows;    // A JSON array of records, for a run that has no relation.
  std::string connection_id;  // Empty for DUCKDB, and for a connection that is unknown.
  std::string text_digest;    // Set only if `text` was truncated: the SHA-256 of the whole text.
};

// Returns the hex SHA-256 digest of `text`.
std::string ComputeTextDigest(std::string_view text);
// Returns the digest of the full text of `run`, even if the stored `text` is truncated.
std::string GetTextDigest(const Run& run);

// An empty string field matches every run.
struct RunFilter {
  std::string workspace_id;
  std::string connection;
  std::string relation_name;
  std::string operation;
  std::string outcome;    // "failed" matches every error code.
  std::string before_id;  // The pagination cursor: the id of the previous page's last run.
  int64_t limit = 20;
};

// Inserts `run`, and evicts the workspace's oldest history beyond its limits. A run with a
// `relation_name` must be added in the transaction that saves its relation, and can fail with
// `limit_exceeded`.
Result<> AddRun(Catalog& catalog, const Run& run);
Result<std::optional<Run>> FindRun(Catalog& catalog, std::string_view id);
// Returns the matching runs newest first, without `inline_rows`.
Result<std::vector<Run>> FindRuns(Catalog& catalog, const RunFilter& filter);
// Does not delete the runs that created a current relation or table.
Result<> DeleteRunsBefore(Catalog& catalog, int64_t cutoff_time);

// Returns the ids of the runs from catalog format 1 whose `connection_id` is still NULL.
Result<std::vector<std::string>> ListUnresolvedRunIds(Catalog& catalog);
Result<> SetRunConnectionId(Catalog& catalog, std::string_view run_id,
                            std::string_view connection_id);

}  // namespace penstock
