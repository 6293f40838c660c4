#include "connectors/pg/parallel_scan.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <stdexcept>
#include <thread>

#include "net/tcp.h"

namespace penstock::connectors::pg {
namespace {

using namespace std::string_literals;

// A PostgreSQL server on a loopback port. It accepts any login, and completes every statement of
// the extended query protocol without rows.
class EmptyResultServer {
 public:
  EmptyResultServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic_address = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic_address, size) != 0 || listen(listener_.get(), 8) != 0 ||
        getsockname(listener_.get(), generic_address, &size) != 0) {
      throw std::runtime_error("Cannot listen on a loopback port");
    }
    port_ = ntohs(address.sin_port);
    acceptor_ = std::jthread([this] {
      std::vector<std::jthread> handlers;
      while (Fd client{accept(listener_.get(), nullptr, nullptr)}) {
        handlers.emplace_back([client = std::move(client)] { ServeClient(client); });
      }
    });
  }

  // Every client must have disconnected.
  ~EmptyResultServer() { shutdown(listener_.get(), SHUT_RDWR); }

  Connection OpenConnection(const Context& context) const {
    const ConnectionConfig config{.settings = {{"host", "127.0.0.1"},
                                               {"port", std::to_string(port_)},
                                               {"database", "test"},
                                               {"user", "test"},
                                               {"tls", "disable"}}};
    return Connection::Open(config, context).value();
  }

 private:
  // Discards a message's length and body. Returns false if the client has disconnected.
  static bool SkipMessageBody(const Fd& client) {
    uint32_t length = 0;
    if (recv(client.get(), &length, sizeof length, MSG_WAITALL) != sizeof length) return false;
    std::string body(ntohl(length) - sizeof length, '\0');
    return body.empty() || recv(client.get(), body.data(), body.size(), MSG_WAITALL) > 0;
  }

  static void SendMessage(const Fd& client, char type, const std::string& body = "") {
    const uint32_t length = htonl(body.size() + sizeof length);
    const std::string message =
        type + std::string(reinterpret_cast<const char*>(&length), sizeof length) + body;
    send(client.get(), message.data(), message.size(), MSG_NOSIGNAL);
  }

  static void ServeClient(const Fd& client) {
    net::ConfigureSocket(client.get());
    if (!SkipMessageBody(client)) return;           // StartupMessage
    SendMessage(client, 'R', "\0\0\0\0"s);          // AuthenticationOk
    SendMessage(client, 'K', "\0\0\0\1\0\0\0\1"s);  // BackendKeyData
    SendMessage(client, 'Z', "I");                  // ReadyForQuery
    for (char type = 0; recv(client.get(), &type, 1, 0) == 1 && SkipMessageBody(client);) {
      if (type == 'P') SendMessage(client, '1');            // Parse: ParseComplete
      if (type == 'B') SendMessage(client, '2');            // Bind: BindComplete
      if (type == 'D') SendMessage(client, 'n');            // Describe: NoData
      if (type == 'E') SendMessage(client, 'C', "SET\0"s);  // Execute: CommandComplete
      if (type == 'S') SendMessage(client, 'Z', "I");       // Sync: ReadyForQuery
    }
  }

  Fd listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int port_ = 0;
  std::jthread acceptor_;
};

// Throws on every thread except the one that constructed it.
class ThrowingSink final : public BatchSink {
 public:
  Result<> Write(Batch& /*batch*/) override {
    if (std::this_thread::get_id() != owner_thread_id_) throw std::bad_alloc();
    return {};
  }

 private:
  std::thread::id owner_thread_id_ = std::this_thread::get_id();
};

// The failed thread never completes its range, so the calling thread must not wait for that range.
TEST(ParallelScan, ReturnsErrorWhenSpareThreadThrows) {
  const EmptyResultServer server;
  const Context context = Context().WithTimeout(std::chrono::seconds(60));
  Connection connection = server.OpenConnection(context);
  ASSERT_TRUE(connection.BeginTransaction(context));
  // The scan has too many ranges to finish before a spare thread claims one.
  const ParallelScanPlan plan{.scan = {"SELECT * FROM t", "t"}, .page_count = int64_t{1} << 50};
  const auto run_on_spare_connection = [&](const std::function<void(Connection&)>& work) {
    Connection spare = server.OpenConnection(context);
    work(spare);
  };
  ThrowingSink sink;

  const auto result = RunParallelScan(plan, TypeCatalog(), /*is_binary=*/false, connection,
                                      run_on_spare_connection, sink, context);

  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().code, code::kInternal) << result.error().message;
  EXPECT_TRUE(context.CheckActive()) << "The scan ended only at its deadline";
}

TEST(TableScanParser, AcceptsOnlyColumnsOfOneTable) {
  EXPECT_EQ(TableScan::Parse({"TABLE s.t; -- all"})->text, "SELECT * FROM s.t");
  EXPECT_EQ(TableScan::Parse({"select x.a AS b, * from s.\"T\" as x;"})->table, "s.\"T\"");
  for (const char* text :
       {"SELECT DISTINCT a FROM t", "SELECT f(a) FROM t", "SELECT * FROM t LIMIT 1", "SELECT a",
        "SELECT * FROM t, u", "SELECT * FROM t ORDER BY a", "SELECT * FROM t WHERE b", "SHOW ALL",
        "SELECT * FROM t LIMIT ALL", "SELECT * FROM t UNION TABLE u", "EXPLAIN SELECT * FROM t"}) {
    EXPECT_FALSE(TableScan::Parse({text})) << text;
  }
}

}  // namespace
}  // namespace penstock::connectors::pg
