#include "connectors/pg/connect.h"

#include <cstdlib>

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::pg {
namespace {

using net::ConnectStep;
using net::MakeStepError;

// A nonexistent path that keeps libpq from reading default files in the user's home directory.
constexpr const char* kNoFile = "/dev/null/none";

// Unlike a keyword array, a connection string can set an option to the empty value.
std::string BuildConnectionString(const ConnectionConfig& config, const Route& route,
                                  const std::string& address) {
  const net::TlsOptions& tls = route.tls;
  const bool has_certificate = !tls.certificate_file.empty();
  const std::pair<const char*, std::string> options[] = {
      {"host", tls.host},
      {"hostaddr", address},
      {"port", std::to_string(route.port)},
      {"dbname", config.GetSetting("database")},
      {"user", config.GetSetting("user")},
      {"password", config.GetSecret("password")},
      {"passfile", kNoFile},
      {"require_auth", "!gss,!sspi,!oauth"},
      {"gssencmode", "disable"},
      {"sslmode", net::GetTlsModeNames()[std::to_underlying(tls.mode)]},
      {"sslrootcert", tls.IsVerificationEnabled() ? tls.ca_file : kNoFile},
      {"sslcrl", kNoFile},
      {"sslcertmode", has_certificate ? "allow" : "disable"},
      {"sslcert", has_certificate ? tls.certificate_file : kNoFile},
      {"sslkey", has_certificate ? tls.key_file : kNoFile},
      {"sslpassword", "-"},  // Keeps OpenSSL from prompting for a key passphrase.
      {"client_encoding", "UTF8"},
      {"application_name", "penstock"},
  };
  std::string text;
  for (const auto& [key, value] : options) {
    text += Format("{}={} ", key, QuoteWithBackslashes(value, '\''));
  }
  return text;
}

// libpq reports a failed login only as text: `connection to ... failed: FATAL:  28P01: cause`.
struct LoginError {
  explicit LoginError(std::string_view message) {
    cause = message.substr(0, message.find('\n'));
    if (const size_t index = cause.find(" failed: "); index != cause.npos)
      cause.erase(0, index + 9);
    if (const size_t index = cause.find(":  ");
        index != cause.npos && cause.find(": ", index + 3) == index + 8) {
      sqlstate = cause.substr(index + 3, 5);
      cause.erase(0, index + 10);
    }
  }

  std::string sqlstate;
  std::string cause;
};

std::unexpected<Error> MakeLoginError(PGconn* connection, const Route& route) {
  const auto [sqlstate, cause] = LoginError(PQerrorMessage(connection));
  if (sqlstate == "3D000" || sqlstate == "42501" || sqlstate == "55000" ||
      cause.starts_with("no such database")) {
    return MakeStepError(ConnectStep::kDatabase, cause,
                         {"Check the database's name, and that the user may connect to it."});
  }
  if (sqlstate.starts_with("28") || cause.contains("authentication") ||
      cause.contains("password")) {
    return MakeStepError(ConnectStep::kLogin, cause,
                         {"Check the user and the password.",
                          "Check that pg_hba.conf allows this user, host and TLS mode."});
  }
  const bool is_tls_error =
      cause.contains("SSL") || cause.contains("certificate") || cause.contains("private key");
  if (is_tls_error && route.tls.mode != net::TlsMode::kDisable && !cause.contains("negotiation")) {
    return MakeStepError(ConnectStep::kTls, cause,
                         {"Check that the server offers TLS, that tls_ca_file contains its CA, and "
                          "that host is a name in its certificate."});
  }
  if (!sqlstate.empty()) {
    return MakeError(code::kUnreachable,
                     Format("The server is not accepting connections: {}.", cause),
                     {"Try again shortly, or lower the connection's max_concurrency."});
  }
  return MakeStepError(ConnectStep::kPort, cause,
                       {"Check that PostgreSQL is listening on this port."});
}

short GetPollEvents(PostgresPollingStatusType status) {
  return status == PGRES_POLLING_READING ? POLLIN : POLLOUT;
}

}  // namespace

void UnsetLibpqEnvironment() {
  const Handle<PQconninfoOption, PQconninfoFree> options(PQconninfoParse("", nullptr));
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    // A connection may use PGPASSWORD as its credential source, and `password` is always passed.
    if (option->envvar != nullptr && std::string_view(option->keyword) != "password") {
      unsetenv(option->envvar);
    }
  }
  for (const char* name : {"PGDATESTYLE", "PGTZ", "PGGEQO", "PGREQUIRESSL"}) unsetenv(name);
}

Result<ConnectionHandle> Connect(const ConnectionConfig& config, const Route& route,
                                 const Context& context) {
  // With several addresses, libpq would wait indefinitely on an unresponsive one.
  const std::string address =
      route.addresses.size() == 1 ? route.addresses.front() : TRY(route.Connect(context)).address;
  ConnectionHandle connection(
      PQconnectStart(BuildConnectionString(config, route, address).c_str()));
  if (!connection)
    return MakeError(code::kInternal, "`PQconnectStart` could not allocate a connection.");
  PQsetErrorVerbosity(connection.get(), PQERRORS_VERBOSE);
  PQsetNoticeReceiver(connection.get(), [](void*, const PGresult*) {}, nullptr);

  bool is_tcp_connected = false;
  for (auto status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;) {
    if (PQstatus(connection.get()) == CONNECTION_BAD) {
      if (!is_tcp_connected) TRY(route.Connect(context));
      return MakeLoginError(connection.get(), route);
    }
    if (auto ready = WaitUntilReady(PQsocket(connection.get()), GetPollEvents(status), context);
        !ready) {
      if (ready.error().code != code::kTimeout) return std::unexpected(std::move(ready).error());
      return MakeStepError(
          ConnectStep::kPort,
          Format("{} did not respond{} before the timeout",
                 net::FormatHostPort(route.tls.host, config.GetInteger("port")),
                 is_tcp_connected ? " as PostgreSQL" : ""),
          {"Check the host, the port and any firewall, or raise connect_timeout."});
    }
    status = PQconnectPoll(connection.get());
    const ConnStatusType connection_status = PQstatus(connection.get());
    is_tcp_connected |=
        connection_status != CONNECTION_BAD && connection_status != CONNECTION_STARTED;
  }
  net::ConfigureSocket(PQsocket(connection.get()));
  return connection;
}

Result<> SendCancel(PGconn* connection, const Context& context) {
  const Handle<PGcancelConn, PQcancelFinish> cancel(PQcancelCreate(connection));
  auto status = PQcancelStart(cancel.get()) == 1 ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
  while (status != PGRES_POLLING_OK) {
    if (status == PGRES_POLLING_FAILED) {
      return MakeError(code::kUnreachable, PQcancelErrorMessage(cancel.get()));
    }
    TRY(WaitUntilReady(PQcancelSocket(cancel.get()), GetPollEvents(status), context));
    status = PQcancelPoll(cancel.get());
  }
  return {};
}

}  // namespace penstock::connectors::pg
