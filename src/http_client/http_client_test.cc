#include <gtest/gtest.h>

#include "http_client/client.h"
#include "http_client/json_page.h"

namespace penstock::http_client {
namespace {

TEST(Url, PlainHttpIsSafeOnlyOnLoopback) {
  for (const char* url :
       {"https://a.invalid/x", "http://127.0.0.1:81", "http://localhost/x", "http://[::1]:81"}) {
    EXPECT_TRUE(ParseSecureOrigin(url)) << url;
  }
  for (const char* url : {"http://a.invalid", "http://127.0.0.1.a.invalid", "file:///etc/passwd",
                          "http://localhost@a.invalid", "https://me:pw@a.invalid", "a.invalid"}) {
    EXPECT_FALSE(ParseSecureOrigin(url)) << url;
  }
}

TEST(Url, NormalizesOrigin) {
  EXPECT_EQ(ParseOrigin("HTTPS://A.invalid/x?y")->text, "https://a.invalid:443");
  EXPECT_EQ(ParseOrigin("https://a.invalid:443")->text, "https://a.invalid:443");
}

TEST(Url, MessagesKeepOnlyOrigins) {
  EXPECT_EQ(RedactUrls(R"(no "https://a.invalid/k?sig=1", nor http://b:1?sig=2 or http://c)"),
            R"(no "https://a.invalid", nor http://b:1 or http://c)");
}

// The deadline has passed, so a request that wrongly passed URL validation is still not sent.
TEST(Client, RejectsUnsafeUrlBeforeSending) {
  const Context expired_context = Context().WithTimeout({});
  const auto token = std::make_shared<Credential>(Token{.value = "t"});
  Client plain_http_client(
      {.base_url = "http://a.invalid", .credential = token, .allow_plain_http = true});
  EXPECT_EQ(plain_http_client.SendRequest({.url = "/"}, expired_context).error().code,
            code::kInvalidSettings);

  Client remote_client({.base_url = "https://a.invalid", .credential = token});
  EXPECT_EQ(remote_client.SendRequest({.url = ".b.invalid/"}, expired_context).error().code,
            kBadReply);
  EXPECT_EQ(remote_client
                .SendRequest({.url = "http://127.0.0.1:1", .is_signed_url = true}, expired_context)
                .error()
                .code,
            kBadReply);
  EXPECT_EQ(remote_client.SendRequest({.url = "/"}, expired_context).error().code, code::kTimeout);
}

TEST(JsonPage, PreservesNumberPrecision) {
  const std::string text =
      R"({"a":[1e999,-0.10,123456789012345678901234567890,null],"b":{"c":"\""}})";
  JsonPage page;
  const Node& root = *page.Parse(text, "").value();
  std::string serialized_json;
  root.AppendJson(serialized_json);
  EXPECT_EQ(serialized_json, text);
  EXPECT_EQ(root["b"]["c"].text(), "\"");
  EXPECT_TRUE(root["a"]["c"].is_null());
}

TEST(JsonPage, RejectsInputThatIsNotOneDocument) {
  JsonPage page;
  for (const std::string& text :
       std::vector<std::string>{"", "[1", "[1,]", "[1] [2]", "[nothing]", "[1x]", R"({"a"})",
                                "[\"\xff\"]", std::string(200, '[') + std::string(200, ']')}) {
    EXPECT_FALSE(page.Parse(text, "")) << text;
  }
}

}  // namespace
}  // namespace penstock::http_client
