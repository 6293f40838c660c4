#include "net/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstring>

#include "base/format.h"
#include "base/process.h"
#include "net/connect_step.h"

namespace penstock::net {
namespace {

std::string PopTlsError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool MatchesHostName(X509* certificate, const std::string& host) {
  if (IsIpAddress(host) && X509_check_ip_asc(certificate, host.c_str(), 0) == 1) return true;
  // As in libpq, an IP address may also match a DNS name in the certificate.
  return X509_check_host(certificate, host.data(), host.size(),
                         X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr) == 1;
}

}  // namespace

const std::string& GetSystemCaFile() {
  static const std::string kFile = []() -> std::string {
    if (auto configured_path = GetEnvironmentVariable("SSL_CERT_FILE")) return *configured_path;
    for (const char* path :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (access(path, R_OK) == 0) return path;
    }
    return X509_get_default_cert_file();
  }();
  return kFile;
}

const std::vector<std::string>& GetTlsModeNames() {
  static const std::vector<std::string> kNames = {"disable", "prefer", "require", "verify-ca",
                                                  "verify-full"};
  return kNames;
}

std::optional<TlsMode> ParseTlsMode(std::string_view name) {
  const auto it = std::ranges::find(GetTlsModeNames(), name);
  if (it == GetTlsModeNames().end()) return std::nullopt;
  return static_cast<TlsMode>(it - GetTlsModeNames().begin());
}

Result<> VerifyPeer(SSL* tls, const TlsOptions& options) {
  if (!options.IsVerificationEnabled()) return {};
  const Handle<X509_STORE, X509_STORE_free> trust_store(X509_STORE_new());
  if (X509_STORE_load_file(trust_store.get(), options.ca_file.c_str()) != 1) {
    ERR_clear_error();
    return MakeStepError(ConnectStep::kTls,
                         Format("no certificate could be read from {}", options.ca_file),
                         {"Set tls_ca_file to a readable PEM file."});
  }
  X509* certificate = SSL_get0_peer_certificate(tls);
  const Handle<X509_STORE_CTX, X509_STORE_CTX_free> store_context(X509_STORE_CTX_new());
  if (certificate == nullptr ||
      X509_STORE_CTX_init(store_context.get(), trust_store.get(), certificate,
                          SSL_get_peer_cert_chain(tls)) != 1 ||
      X509_STORE_CTX_set_default(store_context.get(), "ssl_server") != 1) {
    return MakeStepError(ConnectStep::kTls, "the server presented no certificate", {});
  }
  if (X509_verify_cert(store_context.get()) != 1) {
    ERR_clear_error();
    return MakeStepError(
        ConnectStep::kTls,
        Format("the server's certificate is not trusted ({})",
               X509_verify_cert_error_string(X509_STORE_CTX_get_error(store_context.get()))),
        {"Set tls_ca_file to the authority that signed the server's certificate."});
  }
  if (options.mode == TlsMode::kVerifyFull && !MatchesHostName(certificate, options.host)) {
    return MakeStepError(
        ConnectStep::kTls,
        Format("the server's certificate does not match the host name \"{}\"", options.host),
        {"Set host to a name in the certificate, or set tls to verify-ca."});
  }
  return {};
}

void Stream::Free(SSL* tls) { SSL_free(tls); }

Result<> Stream::StartTls(const TlsOptions& options, const Context& context) {
  const Handle<SSL_CTX, SSL_CTX_free> ssl_context(SSL_CTX_new(TLS_client_method()));
  SSL_CTX_set_min_proto_version(ssl_context.get(), TLS1_2_VERSION);
  // Without this, a key with a passphrase would prompt on the broker's terminal.
  SSL_CTX_set_default_passwd_cb(ssl_context.get(), [](char*, int, int, void*) { return 0; });
  if (!options.certificate_file.empty() &&
      (SSL_CTX_use_certificate_chain_file(ssl_context.get(), options.certificate_file.c_str()) !=
           1 ||
       SSL_CTX_use_PrivateKey_file(ssl_context.get(), options.key_file.c_str(), SSL_FILETYPE_PEM) !=
           1)) {
    return MakeStepError(ConnectStep::kTls,
                         Format("the client certificate is unusable ({})", PopTlsError()),
                         {"Set tls_cert_file and tls_key_file to PEM files with no passphrase."});
  }
  tls_.reset(SSL_new(ssl_context.get()));
  if (!tls_) return MakeError(code::kInternal, PopTlsError());
  SSL_set_fd(tls_.get(), socket());
  if (!IsIpAddress(options.host)) SSL_set_tlsext_host_name(tls_.get(), options.host.c_str());

  ERR_clear_error();
  for (int return_value = 0; (return_value = SSL_connect(tls_.get())) != 1;) {
    const auto wait_result = WaitForSocket(return_value, POLLIN, context);
    if (wait_result) continue;
    if (wait_result.error().code == code::kCancelled) return wait_result;
    return MakeStepError(
        ConnectStep::kTls,
        wait_result.error().code == code::kTimeout ? "the server did not respond to the handshake"
                                                   : wait_result.error().message,
        {"Check that the server has TLS enabled on this port, or set tls to disable."});
  }
  return VerifyPeer(tls_.get(), options);
}

Result<> Stream::WaitForSocket(long return_value, short events, const Context& context) {
  const auto make_connection_lost_error = [](std::string_view cause) {
    return MakeError(code::kUnreachable, Format("The connection was lost: {}.", cause));
  };
  if (tls_) {
    const int ssl_error = SSL_get_error(tls_.get(), static_cast<int>(return_value));
    if (ssl_error != SSL_ERROR_WANT_READ && ssl_error != SSL_ERROR_WANT_WRITE)
      return make_connection_lost_error(PopTlsError());
    events = ssl_error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  } else if (return_value == 0) {
    return make_connection_lost_error("the server closed it");
  } else if (errno != EAGAIN && errno != EINTR) {
    return make_connection_lost_error(std::strerror(errno));
  }
  TRY(WaitUntilReady(socket(), events, context));
  return {};
}

Result<size_t> Stream::Read(std::span<char> buffer, const Context& context) {
  while (true) {
    if (tls_) ERR_clear_error();
    const long byte_count =
        tls_ ? SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()))
             : recv(socket(), buffer.data(), buffer.size(), 0);
    if (byte_count > 0) return byte_count;
    TRY(WaitForSocket(byte_count, POLLIN, context));
  }
}

Result<> Stream::Write(std::string_view bytes, const Context& context) {
  while (!bytes.empty()) {
    if (tls_) ERR_clear_error();
    const long byte_count =
        tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
             : send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (byte_count > 0) {
      bytes.remove_prefix(byte_count);
    } else {
      TRY(WaitForSocket(byte_count, POLLOUT, context));
    }
  }
  return {};
}

}  // namespace penstock::net
