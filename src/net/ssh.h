#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/context.h"
#include "base/handle.h"

struct _LIBSSH2_SESSION;  // NOLINT(readability-identifier-naming)

namespace penstock::net {

inline constexpr std::string_view kHostKeyChanged = "host_key_changed";

struct SshConfig {
  std::string host;
  int port = 22;
  std::string user;
  std::string host_key;  // Required. The pinned key, in a format that `IsHostKeyPin` accepts.
  // Authentication tries `private_key` first, then `password`.
  std::string private_key;  // The text of an OpenSSH or PEM key.
  std::string passphrase;
  std::string password;
  std::string host_key_setting = "ssh_host_key";  // The setting that error messages name.
};

// Returns the server's host key as "ssh-ed25519 SHA256:...". Sends no credential.
Result<std::string> FetchHostKey(const std::string& host, int port, const Context& context);

// Returns true if `text` is a fingerprint ("SHA256:...") with or without the key type, a public key
// or a known_hosts line.
bool IsHostKeyPin(std::string_view text);

// An authenticated, non-blocking libssh2 session. Not thread-safe.
class SshSession {
 public:
  // Fails with `kHostKeyChanged`, before any credential is sent, if the host key is not the pinned
  // one.
  static Result<std::unique_ptr<SshSession>> Open(const SshConfig& config, const Context& context);
  ~SshSession();

  _LIBSSH2_SESSION* raw() const { return session_; }
  int socket() const { return socket_.get(); }

  // Repeats `call` while libssh2 reports EAGAIN, and returns its last value: a count, an error
  // number or a pointer. Fails only if `context` is cancelled or times out; the session is then
  // unusable.
  template <class Call>
  auto RetryUntilComplete(const Context& context, Call call) -> Result<decltype(call())> {
    while (true) {
      const auto return_value = call();
      if constexpr (std::is_pointer_v<decltype(call())>) {
        if (return_value != nullptr || !WouldBlock(GetLastErrorNumber())) return return_value;
      } else if (!WouldBlock(return_value)) {
        return return_value;
      }
      TRY(WaitUntilReady(socket(), GetPollEvents(), context));
    }
  }

  static bool WouldBlock(long return_value);
  short GetPollEvents() const;  // The poll events that a blocked call waits for.
  int GetLastErrorNumber() const;
  std::string GetLastErrorMessage() const;

  // Returns false once the server has closed the connection.
  bool IsAlive() const;

 private:
  friend Result<std::string> FetchHostKey(const std::string& host, int port,
                                          const Context& context);
  SshSession() = default;

  static Result<std::unique_ptr<SshSession>> ConnectAndHandshake(const std::string& host, int port,
                                                                 const char* key_algorithms,
                                                                 const Context& context);
  std::string GetHostKeyPin() const;
  Result<> Authenticate(const SshConfig& config, const Context& context);

  Fd socket_;
  _LIBSSH2_SESSION* session_ = nullptr;
};

}  // namespace penstock::net
