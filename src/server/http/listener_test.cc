#include "server/http/listener.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "base/context.h"
#include "base/format.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxBodyBytes = 8;
constexpr std::string_view kSecondRequest = "GET /second HTTP/1.1\r\nConnection: close\r\n\r\n";

// Responds with "[path body]", or with "[rejected]" if the body exceeds `kMaxBodyBytes`.
WebResponse EchoRequest(const WebRequest& request) {
  const auto body = request.ReadBody(kMaxBodyBytes);
  if (!body) return {.status = 413, .content_type = "text/plain", .body = "[rejected]"};
  return {.content_type = "text/plain", .body = Format("[{} {}]", request.path, *body)};
}

class HttpListenerTest : public testing::Test {
 protected:
  void SetUp() override {
    listener_->Start(EchoRequest);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<uint16_t>(listener_->port())),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
  }

  // Sends `bytes`, and returns what arrives until `terminator` or the end of the connection.
  std::string SendAndReceive(std::string_view bytes, std::string_view terminator = "]") {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    std::string received;
    std::array<char, 4096> buffer{};
    while (!received.ends_with(terminator)) {
      if (!WaitUntilReady(socket_.get(), POLLIN, Context().WithTimeout(10s))) return "timeout";
      const ssize_t byte_count = read(socket_.get(), buffer.data(), buffer.size());
      if (byte_count <= 0) break;
      received.append(buffer.data(), static_cast<size_t>(byte_count));
    }
    return received;
  }

 private:
  std::unique_ptr<HttpListener> listener_ = HttpListener::Bind("127.0.0.1", 0, {}, {}).value();
  Fd socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_F(HttpListenerTest, PassesTheBodyForEveryPathShapeOnOneConnection) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"/", "/"},
      {"//", "//"},
      {"/a/", "/a/"},
      {"/a//b", "/a//b"},
      {"/%61%2Fb", "/a/b"},
      {"/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16", "/1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16"}};
  for (const auto& [target, path] : cases) {
    const std::string response =
        SendAndReceive(Format("POST {} HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody", target));
    EXPECT_TRUE(response.ends_with(Format("[{} body]", path))) << response;
  }
}

TEST_F(HttpListenerTest, ClosesTheConnectionAfterAPartlyReadBody) {
  // The handler stops after 9 bytes of the chunk. The chunk continues with a final-chunk marker.
  const std::string response =
      SendAndReceive("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n123456789");
  EXPECT_TRUE(response.ends_with("[rejected]")) << response;
  EXPECT_EQ(SendAndReceive("0\r\n\r\n"), "");
}

TEST_F(HttpListenerTest, ClosesTheConnectionAfterAnUpgradeRequestWithABody) {
  const std::string response =
      SendAndReceive(Format("GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                            "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
                            "Sec-WebSocket-Version: 13\r\nContent-Length: {}\r\n\r\n",
                            kSecondRequest.size()),
                     "body.\n");
  EXPECT_TRUE(response.starts_with("HTTP/1.1 400")) << response;
  EXPECT_EQ(SendAndReceive(kSecondRequest), "");
}

}  // namespace
}  // namespace penstock
