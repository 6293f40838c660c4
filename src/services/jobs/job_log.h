#pragma once

#include "base/confined_directory.h"

namespace penstock {

// Streams the output of a job's run to a file. Beyond kMaxLogBytes, only the final bytes are
// appended.
class JobLog {
 public:
  static constexpr size_t kMaxLogBytes = 8 << 20;
  static constexpr size_t kLastOutputBytes = 1000;

  // `fd` must stay open until Finish returns.
  explicit JobLog(int fd) : fd_(fd) {}

  Result<> Append(std::string_view bytes);

  // Returns the last kLastOutputBytes of the output, followed by the error in `status`, if any.
  std::string Finish(const Result<int>& status);

 private:
  int fd_;
  std::string tail_;
  uint64_t total_bytes_ = 0;
};

}  // namespace penstock
