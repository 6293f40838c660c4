#pragma once

#include <functional>
#include <map>
#include <optional>

#include "connector_api/cloud.h"
#include "connector_api/database.h"
#include "connector_api/spec.h"

namespace penstock {

// The data behind every fake connection. Not thread-safe: use one connection at a time.
struct FakeSource {
  // For the type "database". A query returns the result of `make_rows`, unless `query_error` is
  // set.
  std::function<Batch()> make_rows;
  std::optional<Error> query_error;
  std::vector<std::string> executed_queries;
  std::vector<TableInfo> tables;
  std::optional<Error> schema_error;
  int schema_read_count = 0;

  // For the type "storage": the contents of the files in its root directory, by name.
  std::map<std::string, std::string> files;

  // For the type "cloud".
  std::vector<CloudResource> resources;
  std::vector<std::string> inventory_gaps;
};

FakeSource& GetFakeSource();

// Returns the in-memory connector of the type "database", "storage" or "cloud". The database
// reports an unknown name as "no such table: NAME" or "no such column: NAME".
Result<const ConnectorSpec*> FindFakeConnector(std::string_view type);

// Returns a batch with one VARCHAR column for each of `column_names`.
Batch MakeTextBatch(const std::vector<std::string>& column_names,
                    const std::vector<std::vector<std::string>>& rows);

// Returns a batch with the BIGINT column `id`, whose values are 1 to `row_count`.
Batch MakeIdBatch(int64_t row_count);

}  // namespace penstock
