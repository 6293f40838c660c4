#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/handle.h"

struct ssl_st;

namespace penstock::net {

// Returns the path of the system CA bundle: $SSL_CERT_FILE, or else the distribution's file. Pass
// it to every TLS library, because the bundled OpenSSL defaults to its own installation directory.
const std::string& GetSystemCaFile();

enum class TlsMode { kDisable, kPrefer, kRequire, kVerifyCa, kVerifyFull };

// Returns libpq's `sslmode` names, from "disable" to "verify-full", in the order of `TlsMode`.
const std::vector<std::string>& GetTlsModeNames();
std::optional<TlsMode> ParseTlsMode(std::string_view name);

struct TlsOptions {
  TlsMode mode = TlsMode::kVerifyFull;
  std::string host;              // The name or IP address that the certificate must match.
  std::string ca_file;           // Used only when the mode verifies.
  std::string certificate_file;  // The optional client certificate, used with `key_file`.
  std::string key_file;

  bool IsVerificationEnabled() const { return mode >= TlsMode::kVerifyCa; }
};

// Verifies the peer's certificate after the handshake, to the extent that `options.mode` requires.
Result<> VerifyPeer(ssl_st* tls, const TlsOptions& options);

// A byte stream over a non-blocking socket, unencrypted until `StartTls`. A lost connection fails
// with `unreachable`.
class Stream {
 public:
  explicit Stream(Fd socket) : socket_(std::move(socket)) {}

  Result<> StartTls(const TlsOptions& options, const Context& context);
  bool is_encrypted() const { return tls_ != nullptr; }
  int socket() const { return socket_.get(); }

  // Waits for at least one byte.
  Result<size_t> Read(std::span<char> buffer, const Context& context);
  Result<> Write(std::string_view bytes, const Context& context);

 private:
  static void Free(ssl_st* tls);
  // After an I/O call returned `return_value` <= 0, waits until it can be retried or returns its
  // error.
  Result<> WaitForSocket(long return_value, short events, const Context& context);

  Fd socket_;
  Handle<ssl_st, Free> tls_;
};

}  // namespace penstock::net
