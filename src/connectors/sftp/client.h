#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/ssh.h"

struct _LIBSSH2_SFTP;         // NOLINT(readability-identifier-naming)
struct _LIBSSH2_SFTP_HANDLE;  // NOLINT(readability-identifier-naming)

namespace penstock::connectors::sftp {

struct Attributes {
  uint32_t mode = 0;  // Same encoding as `st_mode`.
  uint64_t size = 0;
  int64_t modified_seconds = 0;
};

// One SFTP channel. Paths are server paths. A disconnect or a timeout is a `retryable` error. After
// such an error, or a cancellation, `IsAlive` returns false.
class Client {
 public:
  static Result<std::unique_ptr<Client>> Open(const net::SshConfig& login, const Context& context);
  ~Client();

  bool IsAlive() const { return !is_broken_ && ssh_->IsAlive(); }

  Result<std::string> GetRealPath(const std::string& path, const Context& context);
  Result<Attributes> Stat(const std::string& path, const Context& context);
  // Does not follow symbolic links.
  Result<> List(const std::string& path,
                const std::function<Result<>(std::string, const Attributes&)>& visitor,
                const Context& context);

  Result<> Read(const std::string& path, uint64_t offset, uint64_t length,
                const std::function<Result<>(std::string_view)>& consume, const Context& context);
  // Uploads the bytes of `fd` from `offset` to `size`, and advances `offset` as the server
  // acknowledges them. If `offset` is 0, the file is created or truncated.
  Result<> Write(const std::string& path, uint32_t mode, int fd, uint64_t size, uint64_t& offset,
                 const Context& context);

  Result<> SetModifiedTime(const std::string& path, int64_t seconds, const Context& context);
  Result<> CreateDirectory(const std::string& path, const Context& context);
  Result<> Remove(const std::string& path, const Context& context);
  // Most servers fail if `destination_path` exists.
  Result<> Rename(const std::string& source_path, const std::string& destination_path,
                  const Context& context);
  // Atomically replaces `destination_path`. Requires OpenSSH's posix-rename extension.
  Result<> RenameReplacing(const std::string& source_path, const std::string& destination_path,
                           const Context& context);

 private:
  Client() = default;

  template <class Call>
  auto RunRequest(const Context& context, Call call) -> Result<decltype(call())>;
  std::unexpected<Error> GetLastError();
  std::unexpected<Error> AbortConnection(std::string_view cause);
  Result<> RunWithHandle(const std::string& path, unsigned long flags, uint32_t mode, int type,
                         const std::function<Result<>(_LIBSSH2_SFTP_HANDLE*)>& work,
                         const Context& context);

  std::unique_ptr<net::SshSession> ssh_;
  _LIBSSH2_SFTP* sftp_ = nullptr;
  bool is_broken_ = false;
};

}  // namespace penstock::connectors::sftp
