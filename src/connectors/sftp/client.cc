#include "connectors/sftp/client.h"

#include <libssh2_sftp.h>
#include <sys/socket.h>

#include "base/format.h"
#include "storage/object_store.h"
#include "storage/paths.h"
#include "storage/transfer.h"

namespace penstock::connectors::sftp {
namespace {

// libssh2 splits a read or write of this size into many pipelined requests.
constexpr uint64_t kWindowBytes = 2 << 20;

Attributes ConvertAttributes(const LIBSSH2_SFTP_ATTRIBUTES& attributes) {
  const bool has_mode = attributes.flags & LIBSSH2_SFTP_ATTR_PERMISSIONS;
  return {.mode = static_cast<uint32_t>(has_mode ? attributes.permissions
                                                 : LIBSSH2_SFTP_S_IFREG | 0666),
          .size = attributes.filesize,
          .modified_seconds = static_cast<int64_t>(attributes.mtime)};
}

constexpr auto kIgnoreValue = [](auto /*value*/) {};

}  // namespace

std::unexpected<Error> Client::AbortConnection(std::string_view cause) {
  // Shutting down the socket prevents later calls from blocking on the server.
  is_broken_ = true;
  shutdown(ssh_->socket(), SHUT_RDWR);
  auto failure = MakeError(code::kUnreachable, Format("The SFTP connection failed: {}.", cause),
                           {"Check the server and the network, then try again."});
  failure.error().retryable = true;
  return failure;
}

std::unexpected<Error> Client::GetLastError() {
  if (!sftp_ || ssh_->GetLastErrorNumber() != LIBSSH2_ERROR_SFTP_PROTOCOL) {
    return AbortConnection(ssh_->GetLastErrorMessage());
  }
  switch (const unsigned long status = libssh2_sftp_last_error(sftp_)) {
    case LIBSSH2_FX_NO_SUCH_FILE:
    case LIBSSH2_FX_NO_SUCH_PATH:
    case LIBSSH2_FX_NOT_A_DIRECTORY:
      return MakeError(code::kFileNotFound, "The path does not exist on the SFTP server.");
    case LIBSSH2_FX_PERMISSION_DENIED:
    case LIBSSH2_FX_WRITE_PROTECT:
    case LIBSSH2_FX_OP_UNSUPPORTED:
      return MakeError(code::kForbidden,
                       Format("The server denied the operation with SFTP status {}.", status),
                       {"Check the account's permissions on the server."});
    default:
      return MakeError(
          code::kTransferFailed, Format("The operation failed with SFTP status {}.", status),
          {"Check the server's free space, and that no parent of the path is a regular file."});
  }
}

template <class Call>
auto Client::RunRequest(const Context& context, Call call) -> Result<decltype(call())> {
  TRY(context.CheckActive());
  const auto result = ssh_->RetryUntilComplete(
      context.WithTimeout(std::chrono::seconds(kStoreStallTimeoutSeconds)), call);
  if (!result) {
    const auto failure = AbortConnection("the server stopped responding");
    TRY(context.CheckActive());
    return failure;
  }
  if constexpr (std::is_pointer_v<decltype(call())>) {
    if (*result == nullptr) return GetLastError();
  } else if (*result < 0) {
    return GetLastError();
  }
  return result;
}

Result<std::unique_ptr<Client>> Client::Open(const net::SshConfig& login, const Context& context) {
  auto ssh = TRY(net::SshSession::Open(login, context));
  std::unique_ptr<Client> client(new Client());
  client->ssh_ = std::move(ssh);
  client->sftp_ =
      TRY(client->RunRequest(context, [&] { return libssh2_sftp_init(client->ssh_->raw()); }));
  return client;
}

Client::~Client() {
  if (!sftp_) return;
  shutdown(ssh_->socket(), SHUT_RDWR);
  libssh2_sftp_shutdown(sftp_);
}

Result<> Client::RunWithHandle(const std::string& path, unsigned long flags, uint32_t mode,
                               int type, const std::function<Result<>(LIBSSH2_SFTP_HANDLE*)>& work,
                               const Context& context) {
  LIBSSH2_SFTP_HANDLE* handle = TRY(RunRequest(context, [&] {
    return libssh2_sftp_open_ex(sftp_, path.c_str(), path.size(), flags, mode, type);
  }));
  const auto close_handle = [&] { return libssh2_sftp_close_handle(handle); };
  Result<> result = work(handle).and_then([&] { return context.CheckActive(); });
  // Some servers report a write failure only on close.
  if (result) return RunRequest(context, close_handle).transform(kIgnoreValue);
  // Requests may still be in flight, so the connection is aborted. `close_handle` frees the handle.
  std::ignore = AbortConnection("");
  close_handle();
  return result;
}

Result<std::string> Client::GetRealPath(const std::string& path, const Context& context) {
  std::string real_path(2 * kMaxRemotePathBytes, '\0');
  real_path.resize(TRY(RunRequest(context, [&] {
    return libssh2_sftp_realpath(sftp_, path.c_str(), real_path.data(), real_path.size());
  })));
  return real_path;
}

Result<Attributes> Client::Stat(const std::string& path, const Context& context) {
  LIBSSH2_SFTP_ATTRIBUTES attributes{};
  TRY(RunRequest(context, [&] { return libssh2_sftp_stat(sftp_, path.c_str(), &attributes); }));
  return ConvertAttributes(attributes);
}

Result<> Client::List(const std::string& path,
                      const std::function<Result<>(std::string, const Attributes&)>& visitor,
                      const Context& context) {
  const auto read_all = [&](LIBSSH2_SFTP_HANDLE* directory) -> Result<> {
    char name[kMaxRemotePathBytes];
    while (true) {
      LIBSSH2_SFTP_ATTRIBUTES attributes{};
      const int length = TRY(RunRequest(context, [&] {
        return libssh2_sftp_readdir(directory, name, sizeof name, &attributes);
      }));
      if (length == 0) return {};
      TRY(visitor(std::string(name, length), ConvertAttributes(attributes)));
    }
  };
  return RunWithHandle(path, 0, 0, LIBSSH2_SFTP_OPENDIR, read_all, context);
}

Result<> Client::Read(const std::string& path, uint64_t offset, uint64_t length,
                      const std::function<Result<>(std::string_view)>& consume,
                      const Context& context) {
  const auto read_all = [&](LIBSSH2_SFTP_HANDLE* file) -> Result<> {
    libssh2_sftp_seek64(file, offset);
    std::string buffer(std::min(kWindowBytes, length), '\0');
    while (length > 0) {
      const size_t requested_bytes = std::min<uint64_t>(buffer.size(), length);
      const size_t read_count = TRY(RunRequest(
          context, [&] { return libssh2_sftp_read(file, buffer.data(), requested_bytes); }));
      if (read_count == 0) return MakeSourceChangedError("The remote file");
      TRY(consume({buffer.data(), read_count}));
      length -= read_count;
    }
    return {};
  };
  return RunWithHandle(path, LIBSSH2_FXF_READ, 0, LIBSSH2_SFTP_OPENFILE, read_all, context);
}

Result<> Client::Write(const std::string& path, uint32_t mode, int fd, uint64_t size,
                       uint64_t& offset, const Context& context) {
  const auto write_all = [&](LIBSSH2_SFTP_HANDLE* file) -> Result<> {
    libssh2_sftp_seek64(file, offset);
    std::string block;
    while (offset < size) {
      TRY(ReadAt(fd, offset, std::min(4 * kWindowBytes, size - offset), block));
      for (std::string_view remaining = block; !remaining.empty();) {
        const std::string_view window = remaining.substr(0, kWindowBytes);
        const size_t acknowledged_bytes = TRY(RunRequest(
            context, [&] { return libssh2_sftp_write(file, window.data(), window.size()); }));
        remaining.remove_prefix(acknowledged_bytes);
        context.ReportProgress({.completed_count = offset += acknowledged_bytes,
                                .total_count = size,
                                .unit = "bytes"});
      }
    }
    return {};
  };
  // Opens write-only, because some servers reject read-write access.
  const unsigned long flags =
      LIBSSH2_FXF_WRITE | (offset == 0 ? LIBSSH2_FXF_CREAT | LIBSSH2_FXF_TRUNC : 0);
  return RunWithHandle(path, flags, mode, LIBSSH2_SFTP_OPENFILE, write_all, context);
}

Result<> Client::SetModifiedTime(const std::string& path, int64_t seconds, const Context& context) {
  const auto time = static_cast<unsigned long>(seconds);
  LIBSSH2_SFTP_ATTRIBUTES attributes = {
      .flags = LIBSSH2_SFTP_ATTR_ACMODTIME, .atime = time, .mtime = time};
  return RunRequest(context, [&] { return libssh2_sftp_setstat(sftp_, path.c_str(), &attributes); })
      .transform(kIgnoreValue);
}

Result<> Client::CreateDirectory(const std::string& path, const Context& context) {
  return RunRequest(context, [&] { return libssh2_sftp_mkdir(sftp_, path.c_str(), 0777); })
      .transform(kIgnoreValue);
}

Result<> Client::Remove(const std::string& path, const Context& context) {
  return RunRequest(context, [&] { return libssh2_sftp_unlink(sftp_, path.c_str()); })
      .transform(kIgnoreValue);
}

Result<> Client::Rename(const std::string& source_path, const std::string& destination_path,
                        const Context& context) {
  return RunRequest(context,
                    [&] {
                      return libssh2_sftp_rename(sftp_, source_path.c_str(),
                                                 destination_path.c_str());
                    })
      .transform(kIgnoreValue);
}

Result<> Client::RenameReplacing(const std::string& source_path,
                                 const std::string& destination_path, const Context& context) {
  // Without the extension, libssh2 returns an SFTP status, which is positive.
  const int status = TRY(RunRequest(context, [&] {
    return libssh2_sftp_posix_rename(sftp_, source_path.c_str(), destination_path.c_str());
  }));
  if (status != 0)
    return MakeError(code::kForbidden, "The server does not support an overwriting rename.");
  return {};
}

}  // namespace penstock::connectors::sftp
