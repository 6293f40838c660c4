#include "server/socket/socket_server.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include "base/json.h"
#include "base/random.h"

namespace penstock {
namespace {

TEST(SocketServer, RepliesAndKeepsServingAfterHandlerException) {
  const fs::path directory = fs::temp_directory_path() / ("penstock-" + GenerateRandomHex(8));
  const ScopeExit remove_directory([&] { fs::remove_all(directory); });
  std::atomic<int> client_count = 0;
  SocketServer server(
      [&](Channel& channel, const std::string& /*label*/, const Context& /*context*/) {
        if (++client_count == 1) throw std::runtime_error("expected by the test");
        std::ignore = channel.Send("served");
      });
  ASSERT_TRUE(server.OpenSocket("", directory / "socket"));
  const Fd stop(eventfd(0, EFD_CLOEXEC));
  const std::jthread server_thread(
      [&] { server.ServeUntilStopped({stop.get()}, [] { return true; }); });
  const ScopeExit stop_serving([&] { eventfd_write(stop.get(), 1); });

  const auto receive_line = [&] {
    return Channel(ConnectToUnixSocket(directory / "socket").value()).Receive().value().value();
  };
  EXPECT_EQ(GetString(ParseJson(receive_line()).value(), "error"), code::kInternal);
  EXPECT_EQ(receive_line(), "served");
}

}  // namespace
}  // namespace penstock
