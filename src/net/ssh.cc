#include "net/ssh.h"

#include <libssh2.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <mutex>

#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "net/connect_step.h"
#include "net/tcp.h"

namespace penstock::net {
namespace {

struct KeyFamily {
  std::string_view prefix;  // The prefix of the key type's name.
  const char* algorithms;
};

constexpr std::array<KeyFamily, 3> kKeyFamilies = {{
    {"ssh-ed25519", "ssh-ed25519"},
    {"ecdsa-sha2-", "ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521"},
    {"ssh-rsa", "rsa-sha2-512,rsa-sha2-256,ssh-rsa"},
}};

constexpr const char* kAllKeyAlgorithms =
    "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,"
    "rsa-sha2-512,rsa-sha2-256,ssh-rsa";

std::string ComputeFingerprint(std::string_view key) {
  return "SHA256:" + ReplaceAll(EncodeBase64(ComputeSha256(key)), "=", "");
}

struct ParsedPin {
  const KeyFamily* family = nullptr;  // Null if the pin has no key type.
  std::string fingerprint;
};

ParsedPin ParsePin(std::string_view text) {
  ParsedPin pin;
  for (const std::string& token : SplitString(TrimWhitespace(text), ' ')) {
    if (token.starts_with("SHA256:") && token.size() == 50) {
      pin.fingerprint = token;
    } else if (const auto key = DecodeBase64(token);
               pin.family && key && token.starts_with("AAAA")) {
      pin.fingerprint = ComputeFingerprint(*key);
    }
    if (!pin.fingerprint.empty()) break;
    for (const KeyFamily& family : kKeyFamilies) {
      if (token.starts_with(family.prefix)) pin.family = &family;
    }
  }
  return pin;
}

// Responds to a keyboard-interactive password prompt, which servers that use PAM send.
LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(RespondWithPassword) {
  std::ignore = std::tie(name, name_len, instruction, instruction_len);
  if (num_prompts != 1 || prompts[0].echo != 0) return;
  const auto& password = *static_cast<const std::string*>(*abstract);
  responses[0].text = strdup(password.c_str());
  responses[0].length = std::strlen(password.c_str());
}

}  // namespace

Result<std::string> FetchHostKey(const std::string& host, int port, const Context& context) {
  return TRY(SshSession::ConnectAndHandshake(host, port, kAllKeyAlgorithms, context))
      ->GetHostKeyPin();
}

bool IsHostKeyPin(std::string_view text) { return !ParsePin(text).fingerprint.empty(); }

Result<std::unique_ptr<SshSession>> SshSession::ConnectAndHandshake(const std::string& host,
                                                                    int port,
                                                                    const char* key_algorithms,
                                                                    const Context& context) {
  static std::once_flag init_flag;
  std::call_once(init_flag, [] { libssh2_init(0); });

  std::unique_ptr<SshSession> ssh(new SshSession);
  ssh->socket_ = TRY(ConnectTcp(host, port, context));
  ssh->session_ = libssh2_session_init();
  if (ssh->session_ == nullptr)
    return MakeError(code::kInternal,
                     "Cannot start an SSH session: `libssh2_session_init` failed.");
  libssh2_session_set_blocking(ssh->raw(), 0);
  libssh2_session_method_pref(ssh->raw(), LIBSSH2_METHOD_HOSTKEY, key_algorithms);
  // libssh2 prefers ChaCha20, whose portable C implementation is several times slower than AES-NI.
  for (const int direction : {LIBSSH2_METHOD_CRYPT_CS, LIBSSH2_METHOD_CRYPT_SC}) {
    libssh2_session_method_pref(ssh->raw(), direction,
                                "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,"
                                "aes192-ctr,aes256-ctr,chacha20-poly1305@openssh.com");
  }
  const auto handshake_result = ssh->RetryUntilComplete(
      context, [&] { return libssh2_session_handshake(ssh->raw(), ssh->socket()); });
  if (handshake_result == 0) return ssh;
  if (!handshake_result && handshake_result.error().code != code::kTimeout)
    return std::unexpected(handshake_result.error());
  return MakeError(code::kUnreachable,
                   Format("{} did not complete an SSH handshake: {}.", FormatHostPort(host, port),
                          handshake_result ? ssh->GetLastErrorMessage() : "no response"),
                   {"Check that an SSH server listens on that port."});
}

std::string SshSession::GetHostKeyPin() const {
  size_t size = 0;
  const char* bytes = libssh2_session_hostkey(session_, &size, nullptr);
  const std::string_view key(bytes, size);
  // The key blob starts with a 4-byte length followed by the key type.
  const std::string_view type = size > 4 ? key.substr(4, static_cast<uint8_t>(key[3])) : "";
  return Format("{} {}", EscapeControlCharacters(type), ComputeFingerprint(key));
}

Result<std::unique_ptr<SshSession>> SshSession::Open(const SshConfig& config,
                                                     const Context& context) {
  const ParsedPin pin = ParsePin(config.host_key);
  if (pin.fingerprint.empty()) {
    return MakeError(code::kInvalidSettings, "No SSH host key is pinned for this connection.",
                     {Format("Set {}, or clear it and save the connection to pin the server's key.",
                             config.host_key_setting)});
  }
  // A server can have one key per family, and presents the one whose algorithm the client lists
  // first.
  std::string presented_key;
  for (const KeyFamily& family : kKeyFamilies) {
    if (pin.family != nullptr && pin.family != &family) continue;
    const std::string algorithms = Format("{},{}", family.algorithms, kAllKeyAlgorithms);
    auto ssh = TRY(ConnectAndHandshake(config.host, config.port, algorithms.c_str(), context));
    const std::string key = ssh->GetHostKeyPin();
    if (key.ends_with(" " + pin.fingerprint)) {
      TRY(ssh->Authenticate(config, context));
      return ssh;
    }
    if (presented_key.empty()) presented_key = key;
  }
  return MakeError(
      kHostKeyChanged,
      Format("The SSH host key of {} has changed, so no credential was sent. Pinned: {}. Received: "
             "{}.",
             FormatHostPort(config.host, config.port), pin.fingerprint, presented_key),
      {"Ask the server's administrator whether its key was replaced; if not, the server may be "
       "impersonated.",
       Format("If it was, set {} to the new key, or clear it to pin the current key.",
              config.host_key_setting)});
}

Result<> SshSession::Authenticate(const SshConfig& config, const Context& context) {
  const std::string& user = config.user;
  if (config.private_key.empty() && config.password.empty()) {
    return MakeError(code::kCredentialMissing,
                     "The SSH login has neither a private key nor a password.",
                     {"Store one with `penstock connections edit NAME --secret-name SECRET "
                      "--secret-stdin`."});
  }
  std::string cause;
  if (!config.private_key.empty()) {
    const std::string key = std::string(TrimWhitespace(config.private_key)) + "\n";
    const int return_value = TRY(RetryUntilComplete(context, [&] {
      return libssh2_userauth_publickey_frommemory(session_, user.data(), user.size(), nullptr, 0,
                                                   key.data(), key.size(),
                                                   config.passphrase.c_str());
    }));
    if (return_value == 0) return {};
    const bool is_rejected = return_value == LIBSSH2_ERROR_AUTHENTICATION_FAILED ||
                             return_value == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED;
    cause = is_rejected ? "the server refused the key"
                        : "the private key could not be read, or its passphrase is wrong";
  }
  if (!config.password.empty()) {
    const char* offered_methods = TRY(RetryUntilComplete(
        context, [&] { return libssh2_userauth_list(session_, user.data(), user.size()); }));
    const std::string_view methods = offered_methods != nullptr ? offered_methods : "";
    *libssh2_session_abstract(session_) = const_cast<std::string*>(&config.password);
    const int return_value = TRY(RetryUntilComplete(context, [&] {
      return methods.contains("password") || !methods.contains("keyboard-interactive")
                 ? libssh2_userauth_password(session_, user.c_str(), config.password.c_str())
                 : libssh2_userauth_keyboard_interactive(session_, user.c_str(),
                                                         RespondWithPassword);
    }));
    if (return_value == 0) return {};
    cause += Format("{}the server refused the password", cause.empty() ? "" : ", and ");
  }
  return MakeStepError(
      ConnectStep::kLogin,
      Format("SSH as \"{}\" at {}: {}", user, FormatHostPort(config.host, config.port), cause),
      {"Check the SSH user, and its key or password."});
}

SshSession::~SshSession() {
  if (session_ == nullptr) return;
  libssh2_session_disconnect(session_, "");
  // After shutdown, `libssh2_session_free` cannot block until the server closes each channel.
  shutdown(socket(), SHUT_RDWR);
  libssh2_session_set_blocking(session_, 1);
  libssh2_session_set_timeout(session_, 1000);
  libssh2_session_free(session_);
}

bool SshSession::WouldBlock(long return_value) { return return_value == LIBSSH2_ERROR_EAGAIN; }

short SshSession::GetPollEvents() const {
  const int directions = libssh2_session_block_directions(session_);
  if ((directions & LIBSSH2_SESSION_BLOCK_OUTBOUND) == 0) return POLLIN;
  return (directions & LIBSSH2_SESSION_BLOCK_INBOUND) != 0 ? POLLIN | POLLOUT : POLLOUT;
}

int SshSession::GetLastErrorNumber() const { return libssh2_session_last_errno(session_); }

std::string SshSession::GetLastErrorMessage() const {
  char* message = nullptr;
  libssh2_session_last_error(session_, &message, nullptr, 0);
  return message;
}

bool SshSession::IsAlive() const {
  pollfd poll_fd{.fd = socket(), .events = POLLRDHUP};
  return poll(&poll_fd, 1, 0) == 0;
}

}  // namespace penstock::net
