#include "storage/transfer.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <thread>

#include "base/child_context.h"
#include "base/exception_boundary.h"
#include "base/format.h"
#include "base/text.h"
#include "http_client/client.h"
#include "storage/object_store.h"

namespace penstock {

Result<> BackOffOrFail(Error error, int attempt_count, const Context& context) {
  // Libraries report a cancelled request as a network error, so cancellation is checked first.
  TRY(context.CheckActive());
  if (!std::exchange(error.retryable, false)) return std::unexpected(std::move(error));
  if (attempt_count >= kMaxTransferAttempts) {
    error.message += Format(" Failed after {} attempts.", attempt_count);
    return std::unexpected(std::move(error));
  }
  return http_client::SleepWithBackoff(attempt_count, context);
}

Result<> RunInParallel(
    size_t count, size_t thread_count, const Context& context,
    const std::function<Result<>(size_t index, size_t thread_index, const Context&)>& work) {
  ChildContext child_context(context);
  std::atomic<size_t> next_index = 0;
  std::once_flag first_failure;
  Result<> result;
  // Built in advance, since the exception may be std::bad_alloc.
  Error internal_error =
      MakeError(code::kInternal, "A transfer thread threw an exception.").error();
  const auto run_worker = [&](size_t thread_index) {
    for (size_t index = next_index++; index < count; index = next_index++) {
      auto item_result = child_context.context().CheckActive().and_then(
          [&] { return work(index, thread_index, child_context.context()); });
      if (item_result) continue;
      std::call_once(first_failure, [&] { result = std::move(item_result); });
      child_context.Stop();
      return;
    }
  };
  const auto run_guarded = [&](size_t thread_index) {
    if (RunCatchingExceptions("A transfer", [&] { run_worker(thread_index); })) return;
    std::call_once(first_failure, [&] { result = std::unexpected(std::move(internal_error)); });
    child_context.Stop();
  };
  {
    std::vector<std::jthread> workers;
    for (size_t thread_index = 1; thread_index < std::min(thread_count, count); ++thread_index) {
      workers.emplace_back(run_guarded, thread_index);
    }
    run_guarded(0);
  }
  return result;
}

Result<> ReadAt(int fd, uint64_t offset, size_t count, std::string& buffer) {
  buffer.resize(count);
  for (size_t offset_in_buffer = 0; offset_in_buffer < count;) {
    const ssize_t read_count = pread(fd, buffer.data() + offset_in_buffer, count - offset_in_buffer,
                                     static_cast<off_t>(offset + offset_in_buffer));
    if (read_count == 0) return MakeSourceChangedError("The file");
    if (read_count < 0 && errno != EINTR) {
      return MakeErrnoError(
          Format("Cannot read {} bytes of the local file at offset {}", count, offset));
    }
    if (read_count > 0) offset_in_buffer += read_count;
  }
  return {};
}

Result<> WriteAt(int fd, uint64_t offset, std::string_view bytes) {
  for (size_t offset_in_buffer = 0; offset_in_buffer < bytes.size();) {
    const ssize_t write_count =
        pwrite(fd, bytes.data() + offset_in_buffer, bytes.size() - offset_in_buffer,
               static_cast<off_t>(offset + offset_in_buffer));
    if (write_count < 0 && errno != EINTR) {
      return MakeErrnoError(
          Format("Cannot write {} bytes to the local file at offset {}", bytes.size(), offset));
    }
    if (write_count > 0) offset_in_buffer += write_count;
  }
  return {};
}

Result<uint64_t> GetFileSize(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return MakeErrnoError("Cannot stat the local file");
  return status.st_size;
}

std::string GetFileVersion(const struct stat& status) {
  return Format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                status.st_mtim.tv_nsec);
}

Result<std::string> GetFileVersion(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return MakeErrnoError("Cannot stat the local file");
  return GetFileVersion(status);
}

Result<> CheckFreeSpace(int fd, uint64_t bytes) {
  struct statvfs disk{};
  // Some network file systems report no size at all.
  if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0) return {};
  const uint64_t free_bytes = disk.f_bavail * disk.f_frsize;
  if (bytes <= free_bytes) return {};
  return MakeError(code::kLimitExceeded,
                   Format("The file size is {}, but the workspace's disk has {} free.",
                          FormatByteSize(bytes), FormatByteSize(free_bytes)),
                   {"Free some space, then try again."});
}

Result<> ReadBlocks(int fd, uint64_t size, const Context& context,
                    const std::function<Result<>(std::string_view)>& consume) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  std::string block;
  for (uint64_t offset = 0; offset < size; offset += block.size()) {
    TRY(context.CheckActive());
    TRY(ReadAt(fd, offset, std::min(kBlockBytes, size - offset), block));
    TRY(consume(block));
  }
  return {};
}

std::unexpected<Error> MakeSourceChangedError(std::string_view subject) {
  return MakeError(code::kTransferFailed, Format("{} changed during the transfer.", subject),
                   {"Try again when no other process is writing to it."});
}

}  // namespace penstock
