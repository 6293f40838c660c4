// Input: a YAML document.

#include "columnar/convert.h"
#include "formats/yaml/parser.h"
#include "support.h"

namespace penstock::fuzz {

void RunFuzzTarget(FuzzInput input) {
  // The same validation is applied to a query file before it is parsed.
  if (!IsUtf8(input.remaining()) || input.remaining().contains('\0')) return;
  const auto document = yaml::ParseDocument(std::string(input.remaining()));
  if (!document) {
    const std::string& code = document.error().code;
    RequireProperty(code == code::kInvalidInput || code == code::kLimitExceeded,
                    "the error is invalid_input or limit_exceeded", code);
    return;
  }
  // The YAML worker sends the document to the broker as JSON text.
  const std::string text = SerializeJson(*document);
  const auto received = ParseJson(text, LongNumberMode::kKeepRaw);
  RequireProperty(
      received ? SerializeJson(*received) == text : received.error().code == code::kLimitExceeded,
      "the document round-trips through JSON", text);
}

}  // namespace penstock::fuzz
