#include "engine/worker/readers/reader_context.h"

#include "base/text.h"

namespace penstock::engine {
namespace {

constexpr size_t kMaxWarnings = 30;

// DuckDB binds a table function on the thread that prepares the statement.
thread_local std::weak_ptr<ReaderContext> current_reader_context;

}  // namespace

std::shared_ptr<ReaderContext> ReaderContext::Create(std::stop_token stop) {
  auto context = std::make_shared<ReaderContext>();
  context->stop_ = std::move(stop);
  current_reader_context = context;
  return context;
}

std::shared_ptr<ReaderContext> ReaderContext::GetCurrent() {
  const auto context = current_reader_context.lock();
  return context ? context : std::make_shared<ReaderContext>();
}

void ReaderContext::AddWarning(const std::string& warning) {
  const MutexLock lock(mutex_);
  if (warning.empty() || warnings_.size() > kMaxWarnings || ContainsString(warnings_, warning))
    return;
  warnings_.push_back(warnings_.size() < kMaxWarnings
                          ? warning
                          : "More warnings were omitted. Read fewer files or columns to see them.");
}

std::vector<std::string> ReaderContext::GetWarnings() const {
  const MutexLock lock(mutex_);
  return warnings_;
}

std::string ReaderContext::RecordError(const Error& error) {
  const MutexLock lock(mutex_);
  error_ = error;
  return error.message;
}

Error ReaderContext::RestoreError(Error reported_error) const {
  const MutexLock lock(mutex_);
  if (error_.message.empty() || !reported_error.message.contains(error_.message))
    return reported_error;
  return error_;
}

}  // namespace penstock::engine
