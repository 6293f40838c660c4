#pragma once

#include <sys/stat.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "base/context.h"

// Retry, concurrency and file I/O helpers for transfers.
namespace penstock {

inline constexpr int kMaxTransferAttempts = 5;

// Sleeps for the backoff delay after `attempt_count` attempts. Returns `error`, with `retryable`
// cleared, if it is not retryable or `kMaxTransferAttempts` is reached.
Result<> BackOffOrFail(Error error, int attempt_count, const Context& context);

// Repeats `attempt` while it fails with a `retryable` error.
template <class Attempt>
std::invoke_result_t<Attempt> RunWithRetries(const Context& context, Attempt attempt) {
  for (int attempt_count = 1;; ++attempt_count) {
    auto result = attempt();
    if (result) return result;
    TRY(BackOffOrFail(std::move(result).error(), attempt_count, context));
  }
}

// Runs `work` for each index below `count`, on at most `thread_count` threads numbered from 0. The
// first error cancels the context passed to the other calls.
Result<> RunInParallel(
    size_t count, size_t thread_count, const Context& context,
    const std::function<Result<>(size_t index, size_t thread_index, const Context&)>& work);

// Fills `buffer` with exactly `count` bytes. An early end of file is reported as a changed file.
Result<> ReadAt(int fd, uint64_t offset, size_t count, std::string& buffer);
Result<> WriteAt(int fd, uint64_t offset, std::string_view bytes);

Result<uint64_t> GetFileSize(int fd);

// Returns a version string built from a local file's inode, size and mtime.
std::string GetFileVersion(const struct stat& status);
Result<std::string> GetFileVersion(int fd);

// Fails if the file system of `fd` has less than `bytes` available.
Result<> CheckFreeSpace(int fd, uint64_t bytes);

// Passes the first `size` bytes of `fd` to `consume`, one block at a time.
Result<> ReadBlocks(int fd, uint64_t size, const Context& context,
                    const std::function<Result<>(std::string_view)>& consume);

std::unexpected<Error> MakeSourceChangedError(std::string_view subject);

// Reports a transfer's progress. Thread-safe.
class ByteCounter {
 public:
  ByteCounter(uint64_t total_bytes, const Context& context)
      : total_bytes_(total_bytes), context_(context) {}

  void Add(uint64_t bytes) {
    context_.ReportProgress({.completed_count = transferred_bytes_ += bytes,
                             .total_count = total_bytes_,
                             .unit = "bytes"});
  }

 private:
  std::atomic<uint64_t> transferred_bytes_ = 0;
  uint64_t total_bytes_;
  const Context& context_;
};

}  // namespace penstock
