#include "broker/services.h"
#include "dispatch/dependencies.h"
#include "services/query/bounded_query_runner.h"
#include "services/query/cloud_service.h"
#include "services/query/query_runner.h"
#include "services/relations/run_row_reader.h"
#include "services/relations/table_exporter.h"
#include "services/relations/table_profiler.h"
#include "services/search/search_service.h"

namespace penstock {

void CreateDataServices(Dependencies& dependencies) {
  auto& catalog = dependencies.Get<Catalog>();
  auto& index = dependencies.Get<search::Index>();
  auto& engines = dependencies.Get<EngineManager>();
  const auto& authorizer = dependencies.Get<ConnectionAuthorizer>();

  const auto& indexer = dependencies.Create<SearchIndexer>(catalog, index);
  const auto& suggester = dependencies.Create<NameSuggester>(catalog, index, indexer, authorizer);
  dependencies.Create<SearchService>(catalog, index, indexer, authorizer);

  const auto& duckdb = dependencies.Create<DuckdbService>(
      catalog, std::bind_front(&EngineManager::ExecuteQuery, &engines));
  const auto& materializer = dependencies.Create<ResultMaterializer>(
      catalog, dependencies.Get<ResultStore>(),
      std::bind_front(&EngineManager::ScheduleViewSync, &engines));
  const auto& storage = dependencies.Create<StorageQueryService>(authorizer, duckdb);
  dependencies.Create<QueryRunner>(authorizer, duckdb, storage, suggester, materializer);
  dependencies.Create<BoundedQueryRunner>(catalog, authorizer, duckdb, suggester);
  dependencies.Create<CloudService>(authorizer, materializer);

  dependencies.Create<RunRowReader>(catalog, duckdb);
  dependencies.Create<TableExporter>(duckdb);
  dependencies.Create<TableProfiler>(catalog, duckdb);
}

}  // namespace penstock
