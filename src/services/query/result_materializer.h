#pragma once

#include <functional>
#include <string>

#include "api/query/types.h"
#include "catalog/connections.h"
#include "connector_api/database.h"
#include "dispatch/request_context.h"
#include "results/store.h"

namespace penstock {

// The source of a result. It determines the relation's name and the call that `refresh` re-runs.
struct ResultProvenance {
  std::string operation = "query";
  std::string run_id;         // From `GenerateRunId`.
  std::string connection;     // The connection name.
  std::string connection_id;  // Empty for DUCKDB.
  // Changes with each edit of the connection, so that --max-age never reuses another source's
  // result. Empty for DUCKDB.
  std::string source_version;
  std::string stem;  // The relation name's suffix, such as "late_orders".
  std::string query_file;
  std::string text;  // The exact query text.
  // The arguments that re-run the operation, other than `name`, `as` and `timeout`.
  Json arguments = Json::object();
  // A canonical form of the parameters, or empty. Different values produce different relations.
  std::string parameters;
  // The inputs of the query. The `RowProducer` may add to it.
  Lineage lineage;

  // Sets `connection`, `connection_id` and `source_version`.
  void SetConnection(const Connection& source);
};

// Streams every row into `sink`, subject to the deadline and cancellation of `context`.
using RowProducer = std::function<Result<QueryOutcome>(BatchSink& sink, const Context& context)>;

// The limits of the rows that a response includes.
struct PreviewLimits {
  size_t max_rows = 0;
  size_t max_bytes = 0;
};

inline constexpr size_t kMaxInlineResultBytes = 1 << 20;

// The first rows of a result.
struct EncodedRows {
  std::string json;  // A serialized array of records.
  size_t row_count = 0;
  bool is_byte_limit_reached = false;
};

struct MaterializedResult {
  Run run;  // The run that produced the rows, which is an earlier one if the result was reused.
  Relation relation;
  std::optional<double> reused_age_seconds;  // Set if the result was reused.
  double elapsed_seconds = 0;
  EncodedRows preview;
  std::optional<EncodedRows> all_rows;  // Set for `include_results`.
  Json source_fields;                   // See `QueryOutcome::fields`.
};

// Stores query results as relations, and records their runs. Thread-safe.
class ResultMaterializer {
 public:
  // `on_publish` is called after a relation of the workspace has been added or replaced.
  ResultMaterializer(Catalog& catalog, ResultStore& store,
                     std::function<void(const Workspace&)> on_publish)
      : catalog_(catalog), store_(store), on_publish_(std::move(on_publish)) {}

  // Stores the rows of `produce_rows` as a relation in the call's workspace, unless
  // `options.max_age` permits reusing the current one. Sets `run_id` and `row_count` in
  // `call.audit` on success. The caller must authorize the connection first.
  Result<MaterializedResult> MaterializeResult(RequestContext& call,
                                               const ResultProvenance& provenance,
                                               const api::ResultOptions& options,
                                               PreviewLimits preview_limits,
                                               const RowProducer& produce_rows) const;

 private:
  struct Job;

  Result<std::optional<MaterializedResult>> FindReusableResult(const Job& job,
                                                               double max_age_seconds) const;
  Result<MaterializedResult> StoreResult(Job& job, const RowProducer& produce_rows) const;

  Catalog& catalog_;
  ResultStore& store_;
  const std::function<void(const Workspace&)> on_publish_;
};

}  // namespace penstock
