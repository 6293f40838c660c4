#include "engine/worker/parquet_scan/scan_context.h"

namespace penstock::engine {
namespace {

// DuckDB binds a statement on the thread that prepares or starts it.
thread_local std::weak_ptr<ScanContext> current_context;

}  // namespace

std::shared_ptr<ScanContext> ScanContext::Create() {
  auto context = std::make_shared<ScanContext>();
  current_context = context;
  return context;
}

std::shared_ptr<ScanContext> ScanContext::GetCurrent() {
  const auto context = current_context.lock();
  return context ? context : std::make_shared<ScanContext>();
}

}  // namespace penstock::engine
