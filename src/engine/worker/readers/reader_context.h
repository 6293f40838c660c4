#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/mutex.h"

namespace penstock::engine {

// The stop token, warnings and structured error that a script shares with the readers that it
// calls. DuckDB's C API cannot pass them. Thread-safe.
class ReaderContext {
 public:
  // Creates the context for all statements that this thread prepares until it is destroyed.
  static std::shared_ptr<ReaderContext> Create(std::stop_token stop);
  static std::shared_ptr<ReaderContext> GetCurrent();

  const std::stop_token& stop() const { return stop_; }

  void AddWarning(const std::string& warning);
  std::vector<std::string> GetWarnings() const;

  // Stores `error`, and returns its message to pass to DuckDB.
  std::string RecordError(const Error& error);
  // Returns the recorded error, with its code and next actions, if `reported_error` contains its
  // message. Otherwise returns `reported_error`.
  Error RestoreError(Error reported_error) const;

 private:
  std::stop_token stop_;
  mutable Mutex mutex_;
  std::vector<std::string> warnings_ GUARDED_BY(mutex_);
  Error error_ GUARDED_BY(mutex_);
};

}  // namespace penstock::engine
