// Input: the middle of a password, `~`, then the part of a connection string after `@`.

#include "base/text.h"
#include "connector_api/url.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

// The prefix and suffix of the password, which identify it in any output.
const std::string kPasswordMarker = "ZqSecretZq";

void RequireNoLeak(const std::string& url) {
  static const ConnectorSpec kSpec = {
      .type = "pg",
      .url_schemes = {"postgres"},
      .settings = {{.name = "host"},
                   {.name = "port"},
                   {.name = "database"},
                   {.name = "user"},
                   {.name = "tls"},
                   {.name = "password", .kind = SettingKind::kSecret}}};
  const auto parsed_url = ParseConnectionUrl(kSpec, url);
  std::string output_text;
  if (parsed_url) {
    output_text =
        JoinStrings(parsed_url->warnings, " ") + FormatConnectionUrl(kSpec, parsed_url->settings);
    for (const auto& [name, value] : parsed_url->settings) output_text += " " + name + "=" + value;
  } else {
    output_text = parsed_url.error().message + JoinStrings(parsed_url.error().next_actions, " ");
  }
  RequireProperty(!ToLower(output_text).contains(ToLower(kPasswordMarker)),
                  "the output omits the password", url + " " + output_text);
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  const std::string password =
      kPasswordMarker + std::string(input.ConsumeUntil('~')) + kPasswordMarker;
  const std::string address(input.remaining());
  if (ToLower(PercentDecode(address)).contains("secret")) return;
  RequireNoLeak("postgres://user:" + PercentEncode(password) + "@" + address);
  RequireNoLeak("postgres://host/shop?user=a@b&password=" + PercentEncode(password));
  // The password is inserted without percent-encoding. One with `=` is ambiguous with a parameter.
  if (password.contains('=')) return;
  RequireNoLeak("postgres://user:" + password + "@host:5432/shop?sslmode=require");
  RequireNoLeak("postgres://user:" + password + "@host");
  RequireNoLeak("postgres://user@host/shop?password=" + password);
}

}  // namespace penstock::fuzz
