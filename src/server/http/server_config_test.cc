#include "server/http/server_config.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

Result<ServerConfig> ParseConfig(std::string_view options) {
  return ServerConfig::ParseOptions(*ParseJson(options));
}

TEST(ServerConfig, AllowsOnlyLoopbackHostsByDefault) {
  const ServerConfig config = *ParseConfig(R"({"listen": "7000"})");
  EXPECT_EQ(config.GetOrigin(), "http://127.0.0.1:7000");
  for (const char* host : {"127.0.0.1:7000", "LOCALHOST:9", "[::1]:7000", "localhost"}) {
    EXPECT_TRUE(config.IsAllowedHost(host)) << host;
  }
  for (const char* host : {"", "example.com", "127.0.0.1.example.com", "localhost.example.com:7000",
                           "localhost, example.com", "example.com@localhost", "0.0.0.0:7000"}) {
    EXPECT_FALSE(config.IsAllowedHost(host)) << host;
  }
}

TEST(ServerConfig, TreatsDifferentPortAsDifferentOrigin) {
  const ServerConfig config = *ParseConfig(R"({"listen": "7000"})");
  EXPECT_TRUE(config.IsAllowedOrigin("http://localhost:7000", "localhost:7000"));
  for (const char* origin : {"http://localhost:8000", "https://localhost:7000", "null", ""}) {
    EXPECT_FALSE(config.IsAllowedOrigin(origin, "localhost:7000")) << origin;
  }
}

TEST(ServerConfig, RejectsUnsafeOrIncompleteOptions) {
  for (const char* options : {
           R"({"listen": "0.0.0.0:80"})",
           R"({"listen": "[::]:80", "public_url": "https://a.example"})",
           R"({"listen": "data.example:80"})",
           R"({"listen": "0.0.0.0:443", "tls_certificate": "c", "tls_key": "k"})",
           R"({"behind_tls_proxy": true})",
           R"({"behind_tls_proxy": true, "public_url": "http://a.example"})",
           R"({"behind_tls_proxy": true, "public_url": "https://a.example/console"})",
           R"({"tls_certificate": "c"})",
           R"({"listen": "localhost:99999"})",
       }) {
    EXPECT_FALSE(ParseConfig(options)) << options;
  }
}

TEST(ServerConfig, UsesPublicUrlBehindProxy) {
  const ServerConfig config =
      *ParseConfig(R"({"behind_tls_proxy": true, "public_url": "https://Data.example:443/"})");
  EXPECT_EQ(config.GetOrigin(), "https://data.example");
  EXPECT_TRUE(config.IsAllowedHost("data.example"));
  EXPECT_FALSE(config.IsAllowedHost("other.example"));
  EXPECT_TRUE(config.IsAllowedOrigin("https://data.example", "127.0.0.1:7433"));
  EXPECT_FALSE(config.IsAllowedOrigin("http://data.example", "data.example"));
}

}  // namespace
}  // namespace penstock
