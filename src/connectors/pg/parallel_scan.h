#pragma once

#include "connector_api/database.h"
#include "connectors/pg/rows.h"

// One backend sends rows more slowly than the broker stores them. A full scan of a large table is
// therefore read as page ranges, by several sessions under one snapshot, and merged in order.
namespace penstock::connectors::pg {

// A statement of the form `SELECT <columns> FROM <table>`, with no other clause.
struct TableScan {
  static std::optional<TableScan> Parse(const sql::Statement& statement);

  // Queues a query that returns a row if the table qualifies for a parallel scan.
  void QueueSizeProbe(Connection& connection) const;

  std::string text;   // The statement, to which a WHERE can be added.
  std::string table;  // The table name as written in the statement.
};

// The page ranges and snapshot that together contain exactly the statement's rows.
struct ParallelScanPlan {
  // Begins a transaction on `connection` that locks the table and exports the snapshot. Returns
  // nullopt if `scan` cannot run in parallel.
  static Result<std::optional<ParallelScanPlan>> Create(const TableScan& scan,
                                                        Connection& connection,
                                                        const Context& context);

  TableScan scan;
  std::vector<ResultColumn> columns;
  int64_t table_oid = 0;
  int64_t page_count = 0;
  std::string snapshot;
};

// Runs `work` on a spare connection, if one is available.
using SpareConnectionRunner = std::function<void(const std::function<void(Connection&)>& work)>;

// Reads every range once, and returns the warnings. `connection` must have created `plan`.
Result<std::vector<std::string>> RunParallelScan(
    const ParallelScanPlan& plan, const TypeCatalog& types, bool is_binary, Connection& connection,
    const SpareConnectionRunner& run_on_spare_connection, BatchSink& sink, const Context& context);

}  // namespace penstock::connectors::pg
