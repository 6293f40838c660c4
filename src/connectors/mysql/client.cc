#include "connectors/mysql/client.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include "base/data_directory.h"
#include "base/format.h"
#include "connector_api/row_limit.h"

namespace penstock::connectors::mysql {
namespace {

using net::ConnectStep;
using net::TlsMode;

// MySQL error numbers that MariaDB's headers omit or define differently.
constexpr unsigned kQueryTimeout = 3024;
constexpr unsigned kSecureTransportRequired = 3159;
constexpr unsigned kClientInteractionTimeout = 4031;

bool IsConnectionLost(unsigned error_number) {
  return error_number == CR_SERVER_LOST || error_number == CR_SERVER_GONE_ERROR ||
         error_number == CR_SSL_CONNECTION_ERROR || error_number == CR_ERR_NET_READ ||
         error_number == CR_ERR_NET_WRITE || error_number == ER_SERVER_SHUTDOWN ||
         error_number == ER_CONNECTION_KILLED || error_number == kClientInteractionTimeout;
}

}  // namespace

Result<std::unique_ptr<Client>> Client::Open(const ConnectionConfig& config, const Route& route,
                                             const Context& context) {
  Transport::Install();
  std::unique_ptr<Client> client(new Client(TRY(route.Connect(context)).socket, route.tls));
  client->SetContext(context);
  auto login_result = client->LogIn(config);
  if (login_result) return client;
  // As in libpq, the mode `prefer` falls back to plaintext if TLS negotiation fails.
  if (route.tls.mode == TlsMode::kPrefer && client->handle_ && context.CheckActive() &&
      mysql_errno(client->handle()) == CR_SSL_CONNECTION_ERROR) {
    Route plaintext_route = route;
    plaintext_route.tls.mode = TlsMode::kDisable;
    if (auto plaintext_client = Open(config, plaintext_route, context)) return plaintext_client;
  }
  return std::unexpected(std::move(login_result).error());
}

Client::~Client() {
  // The expired deadline keeps `mysql_close` from blocking when it sends COM_QUIT.
  SetContext({.deadline = Clock::now()});
}

Result<> Client::LogIn(const ConnectionConfig& config) {
  const TlsMode mode = transport_.tls.mode;
  // The authentication plugins send a cleartext password if TLS was requested, even if the server
  // did not negotiate it. TLS is therefore requested only if the server supports it.
  const bool server_supports_tls = TRY(transport_.CheckTlsSupport());
  if (!server_supports_tls && mode >= TlsMode::kRequire) {
    return net::MakeStepError(ConnectStep::kTls, "the server does not support TLS",
                              {"Enable TLS on the server, or set tls to disable."});
  }
  handle_.reset(mysql_init(nullptr));
  if (!handle_)
    return MakeError(code::kInternal, "Cannot initialize the MySQL client: `mysql_init` failed.");
  SetOptions(server_supports_tls && mode != TlsMode::kDisable);
  if (mysql_real_connect(handle(), transport_.tls.host.c_str(), config.GetSetting("user").c_str(),
                         config.GetSecret("password").c_str(),
                         config.GetSetting("database").c_str(), config.GetInteger("port"), nullptr,
                         CLIENT_REMEMBER_OPTIONS) == nullptr) {
    return GetLoginError(config);
  }
  return {};
}

// The library reads no option file, because no option here names one.
void Client::SetOptions(bool encrypt) {
  const net::TlsOptions& tls = transport_.tls;
  transport_.Attach(handle());
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  const unsigned disabled = 0;
  const my_bool use_tls = encrypt;
  mysql_options(handle(), MYSQL_OPT_PROTOCOL, &tcp);
  mysql_options(handle(), MYSQL_OPT_LOCAL_INFILE, &disabled);
  mysql_options(handle(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle(), MYSQL_PLUGIN_DIR,
                (GetInstallDirectory() / "libexec/penstock/mariadb").c_str());
  mysql_optionsv(handle(), MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "penstock");
  mysql_options(handle(), MYSQL_OPT_SSL_ENFORCE, &use_tls);
  mysql_options(handle(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &use_tls);
  if (encrypt && !tls.certificate_file.empty()) {
    mysql_options(handle(), MYSQL_OPT_SSL_CERT, tls.certificate_file.c_str());
    mysql_options(handle(), MYSQL_OPT_SSL_KEY, tls.key_file.c_str());
  }
  // `mysql_clear_password` is allowed only if the server's certificate is verified.
  const std::string methods =
      Format("mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec{}",
             tls.IsVerificationEnabled() ? ",mysql_clear_password" : "");
  mysql_options(handle(), MARIADB_OPT_RESTRICTED_AUTH, methods.c_str());
}

std::unexpected<Error> Client::GetLoginError(const ConnectionConfig& config) {
  if (const auto& failure = transport_.failure) {
    if (!failure->details.empty()) return std::unexpected(*failure);
    return net::WrapStepError(ConnectStep::kLogin, *failure);
  }
  const std::string cause = mysql_error(handle());
  switch (mysql_errno(handle())) {
    case CR_SSL_CONNECTION_ERROR:
      return net::MakeStepError(ConnectStep::kTls, cause,
                                {"Check the server's TLS configuration, and tls_cert_file if it "
                                 "requires a client certificate."});
    case kSecureTransportRequired:
      return net::MakeStepError(ConnectStep::kTls, cause, {"Set tls to verify-full or require."});
    case ER_BAD_DB_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
      return net::MakeStepError(
          ConnectStep::kDatabase, cause,
          {Format("Check the name \"{}\", and that the user has SELECT on it.",
                  config.GetSetting("database"))});
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
      return net::WrapStepError(
          ConnectStep::kLogin,
          MakeError(code::kUnreachable, cause, {"Try again later, or lower max_concurrency."})
              .error());
    case CR_PLUGIN_NOT_ALLOWED:
      return net::MakeStepError(
          ConnectStep::kLogin, cause,
          {"Cleartext password authentication needs tls set to verify-full."});
    default:
      return net::MakeStepError(
          ConnectStep::kLogin, cause,
          {"Check the user and the password, and that the account accepts this "
           "host and TLS mode."});
  }
}

Result<std::vector<TextRow>> Client::ExecuteQuery(const std::string& sql) {
  if (mysql_real_query(handle(), sql.data(), sql.size()) != 0) return GetLastError();
  std::vector<TextRow> rows;
  if (mysql_field_count(handle()) == 0) return rows;
  const Handle<MYSQL_RES, mysql_free_result> result(mysql_use_result(handle()));
  if (!result) return GetLastError();
  while (MYSQL_ROW cells = mysql_fetch_row(result.get())) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    TextRow& row = rows.emplace_back(mysql_num_fields(result.get()));
    for (size_t i = 0; i < row.size(); ++i) {
      if (cells[i] != nullptr) row[i].assign(cells[i], lengths[i]);
    }
  }
  if (mysql_errno(handle()) != 0) return GetLastError();
  return rows;
}

std::string Client::QuoteString(std::string_view text) const {
  std::string escaped(text.size() * 2 + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle(), escaped.data(), text.begin(), text.size()));
  return "'" + escaped + "'";
}

std::unexpected<Error> Client::GetLastError(MYSQL_STMT* statement) {
  const unsigned error_number =
      statement != nullptr ? mysql_stmt_errno(statement) : mysql_errno(handle());
  const std::string cause =
      statement != nullptr ? mysql_stmt_error(statement) : mysql_error(handle());
  // The library reports an oversized packet as a lost connection, but sets `net.error` to 1 for an
  // oversized packet and to 2 for a failed read or write.
  if (IsConnectionLost(error_number) && handle()->net.error == 1) {
    AbortConnection();
    return MakeOversizedRowError(handle()->net.max_packet_size);
  }
  if (transport_.failure || IsConnectionLost(error_number)) {
    AbortConnection();
    if (transport_.failure) return std::unexpected(*transport_.failure);
    return MakeError(code::kUnreachable, Format("The connection was lost: {}.", cause),
                     {"Run the query again."});
  }
  const std::string message = Format("{} (error {})", cause, error_number);
  switch (error_number) {
    case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION:
      return MakeError(code::kReadOnlyViolation, message,
                       {"The connection is read-only: send a statement that only reads."});
    case ER_STATEMENT_TIMEOUT:
    case kQueryTimeout:
      return MakeError(code::kTimeout, message,
                       {"Narrow the query: the server's statement timeout expired."});
    case ER_NO_SUCH_TABLE:
    case ER_BAD_FIELD_ERROR:
      return MakeError(code::kQueryFailed, message,
                       {"Check the table or column name with `connection describe`."});
    default:
      return MakeError(code::kQueryFailed, message,
                       {"Fix the query; SYNTAX.md describes the dialect."});
  }
}

void Client::AbortConnection() {
  is_aborted_ = true;
  shutdown(socket(), SHUT_RDWR);
}

}  // namespace penstock::connectors::mysql
