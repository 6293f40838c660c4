#pragma once

#include <mysql.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector_api/network.h"
#include "connectors/mysql/transport.h"

namespace penstock::connectors::mysql {

// A row of an internal query. A NULL value is an empty string.
using TextRow = std::vector<std::string>;

// One authenticated connection to the server.
class Client {
 public:
  static Result<std::unique_ptr<Client>> Open(const ConnectionConfig& config, const Route& route,
                                              const Context& context);
  ~Client();

  MYSQL* handle() const { return handle_.get(); }
  int socket() const { return transport_.stream.socket(); }
  // Applies the deadline and cancellation of `context` to all later network I/O.
  void SetContext(const Context& context) { transport_.context = context; }

  // The client library fails on a row larger than `max_row_bytes`, without buffering the excess.
  void SetMaxRowBytes(size_t max_row_bytes) { handle()->net.max_packet_size = max_row_bytes; }

  // Runs an internal statement, never a user's, and returns its rows as text.
  Result<std::vector<TextRow>> ExecuteQuery(const std::string& sql);
  std::string QuoteString(std::string_view text) const;

  // Returns the error of the last client library call on `statement`, or on the connection if
  // `statement` is null.
  [[nodiscard]] std::unexpected<Error> GetLastError(MYSQL_STMT* statement = nullptr);

  // Shuts down the socket, discarding any data that the server is still sending.
  void AbortConnection();
  bool is_aborted() const { return is_aborted_; }

 private:
  Client(Fd socket, const net::TlsOptions& tls) : transport_(std::move(socket), tls) {}

  Result<> LogIn(const ConnectionConfig& config);
  void SetOptions(bool encrypt);
  std::unexpected<Error> GetLoginError(const ConnectionConfig& config);

  Transport transport_;
  Handle<MYSQL, mysql_close> handle_;
  bool is_aborted_ = false;
};

}  // namespace penstock::connectors::mysql
