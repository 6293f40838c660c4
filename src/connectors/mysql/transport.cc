#include "connectors/mysql/transport.h"

#include <mysql.h>
#include <sys/socket.h>

#include <mutex>

// ma_pvio.h must be included after mysql.h.
#include <ma_pvio.h>

#include "base/format.h"
#include "net/connect_step.h"

namespace penstock::connectors::mysql {
namespace {

constexpr const char* kUserDataKey = "penstock";

// These mirror client_plugin.h and ma_tls.h, which need headers that the library does not install.
constexpr int kPvioPluginType = 101;
struct PvioPlugin {
  st_mysql_client_plugin head;
  PVIO_METHODS* methods;
};
struct TlsHead {
  void* data;
  MARIADB_PVIO* pvio;
  ssl_st* ssl;
};

Transport& GetTransport(MARIADB_PVIO* pvio) { return *static_cast<Transport*>(pvio->data); }

int RecordFailure(Transport& transport, Error cause) {
  if (!transport.failure) transport.failure = std::move(cause);
  errno = ECONNABORTED;
  return -1;
}

my_bool Connect(MARIADB_PVIO* pvio, MA_PVIO_CINFO* connection_info) {
  pvio->mysql = connection_info->mysql;
  mysql_get_optionv(connection_info->mysql, MARIADB_OPT_USERDATA, const_cast<char*>(kUserDataKey),
                    &pvio->data);
  return pvio->data == nullptr;
}

ssize_t Read(MARIADB_PVIO* pvio, uchar* buffer, size_t length) {
  Transport& transport = GetTransport(pvio);
  char* destination = reinterpret_cast<char*>(buffer);
  if (const size_t count = transport.read_ahead.copy(destination, length); count > 0) {
    transport.read_ahead.erase(0, count);
    return count;
  }
  auto count = transport.stream.Read({destination, length}, transport.context);
  return count ? static_cast<ssize_t>(*count) : RecordFailure(transport, std::move(count).error());
}

ssize_t Write(MARIADB_PVIO* pvio, const uchar* buffer, size_t length) {
  Transport& transport = GetTransport(pvio);
  auto write_result =
      transport.stream.Write({reinterpret_cast<const char*>(buffer), length}, transport.context);
  return write_result ? static_cast<ssize_t>(length)
                      : RecordFailure(transport, std::move(write_result).error());
}

// The library's TLS uses the socket directly, and calls this when it would block.
int WaitForSocket(MARIADB_PVIO* pvio, my_bool is_read, int /*timeout*/) {
  Transport& transport = GetTransport(pvio);
  auto ready =
      WaitUntilReady(transport.stream.socket(), is_read ? POLLIN : POLLOUT, transport.context);
  return ready ? 1 : RecordFailure(transport, std::move(ready).error());
}

my_bool GetSocket(MARIADB_PVIO* pvio, void* socket) {
  *static_cast<int*>(socket) = GetTransport(pvio).stream.socket();
  return 0;
}

my_bool Close(MARIADB_PVIO* pvio) {
  if (pvio->data != nullptr) shutdown(GetTransport(pvio).stream.socket(), SHUT_RDWR);
  return 0;
}

// Runs after the TLS handshake and before any credential is sent. The library's own check skips the
// host name on loopback, and can accept a password hash instead of a trusted CA.
int VerifyCertificate(TlsHead* tls, unsigned /*checks*/) {
  Transport& transport = GetTransport(tls->pvio);
  auto verify_result = net::VerifyPeer(tls->ssl, transport.tls);
  // Overwrite the verification status that the library stored during the handshake.
  NET& state = tls->pvio->mysql->net;
  state.tls_verify_status = verify_result ? MARIADB_TLS_VERIFY_OK : MARIADB_TLS_VERIFY_ERROR;
  state.last_errno = 0;
  if (verify_result) return 0;
  RecordFailure(transport, std::move(verify_result).error());
  Close(tls->pvio);
  return 1;
}

}  // namespace

void Transport::Install() {
  static PVIO_METHODS methods = {
      .read = Read,
      .write = Write,
      .wait_io_or_timeout = WaitForSocket,
      .blocking = [](MARIADB_PVIO*, my_bool, my_bool*) { return 0; },
      .connect = Connect,
      .close = Close,
      .get_handle = GetSocket,
      .is_blocking = [](MARIADB_PVIO*) -> my_bool { return 0; },
  };
  static std::once_flag installed;
  std::call_once(installed, [] {
    mysql_library_init(0, nullptr, nullptr);
    const Handle<MYSQL, mysql_close> temporary_handle(mysql_init(nullptr));
    auto* socket_plugin =
        mysql_client_find_plugin(temporary_handle.get(), "pvio_socket", kPvioPluginType);
    reinterpret_cast<PvioPlugin*>(socket_plugin)->methods = &methods;
  });
}

Result<bool> Transport::CheckTlsSupport() {
  const auto make_handshake_error = [](std::string_view cause) {
    return net::MakeStepError(net::ConnectStep::kPort, Format("it is open, but {}", cause),
                              {"Check that this is MySQL's classic port, usually 3306."});
  };
  const auto get_byte = [&](size_t index) -> size_t {
    return static_cast<uint8_t>(read_ahead[index]);
  };
  // A packet has a three-byte length, a sequence number and the payload.
  while (read_ahead.size() < 5 || read_ahead.size() < 4 + (get_byte(0) | get_byte(1) << 8)) {
    char chunk[512];
    const auto count = stream.Read(chunk, context);
    if (!count && count.error().code == code::kCancelled) return std::unexpected(count.error());
    if (!count) return make_handshake_error("the server sent no MySQL handshake");
    read_ahead.append(chunk, *count);
    if (read_ahead.size() >= 4 && (get_byte(2) != 0 || get_byte(3) != 0)) {
      return make_handshake_error("the server's protocol is not MySQL");
    }
  }
  // An error packet: the host is blocked or there are too many connections. The library reports it.
  if (get_byte(4) == 0xff) return true;
  // The version string, a connection id, eight bytes of salt and a filler precede the flags.
  const size_t version_end = read_ahead.find('\0', 5);
  if (get_byte(4) != 10 || version_end == std::string::npos ||
      version_end + 16 > read_ahead.size()) {
    return make_handshake_error("the server's protocol is not MySQL");
  }
  return (get_byte(version_end + 15) << 8 & CLIENT_SSL) != 0;
}

void Transport::Attach(MYSQL* handle) {
  mysql_optionsv(handle, MARIADB_OPT_USERDATA, kUserDataKey, this);
  mysql_optionsv(handle, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, VerifyCertificate);
}

}  // namespace penstock::connectors::mysql
