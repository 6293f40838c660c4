#pragma once

#include <deque>

#include "engine/client/engine_manager.h"

namespace penstock {

// Replaces `EngineManager::ExecuteQuery`. Pass it to `DuckdbService` with `std::ref`.
struct FakeEngine {
  Result<std::vector<std::string>> operator()(const Workspace& /*workspace*/,
                                              const EngineRequest& request, BatchSink& sink,
                                              const Context& /*context*/) {
    requests.push_back({request.sql, request.row_limit, request.select_only});
    if (on_query) on_query(request);
    if (results.empty()) return MakeError(code::kInternal, "Unexpected query: " + request.sql);
    Result<Batch> result = std::move(results.front());
    results.pop_front();
    Batch batch = TRY(std::move(result));
    TRY(sink.Write(batch));
    return {};
  }

  std::deque<Result<Batch>> results;                   // Each query consumes the first.
  std::function<void(const EngineRequest&)> on_query;  // Optional. Runs before each result.
  std::vector<EngineRequest> requests;                 // Without `on_statement`.
};

}  // namespace penstock
