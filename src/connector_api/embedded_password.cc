#include "connector_api/embedded_password.h"

#include <array>

#include "base/text.h"

namespace penstock {

size_t FindPasswordParameter(std::string_view text) {
  constexpr auto kKeySuffixes = std::to_array<std::string_view>(
      {"password", "passwd", "pwd", "passphrase", "accountkey", "accesskey", "secret"});
  for (size_t equals = text.find('='); equals != text.npos; equals = text.find('=', equals + 1)) {
    size_t end = equals;
    while (end > 0 && IsSpace(text[end - 1])) --end;
    size_t start = end;
    while (start > 0 && IsLetter(text[start - 1])) --start;
    const std::string key = ToLower(text.substr(start, end - start));
    if (key == "pass" || std::ranges::any_of(kKeySuffixes, [&](std::string_view suffix) {
          return key.ends_with(suffix);
        })) {
      return start;
    }
  }
  return text.npos;
}

bool ContainsPassword(std::string_view text) {
  if (FindPasswordParameter(text) != text.npos || text.contains("@tcp(")) return true;
  const size_t scheme_end = text.find("://");
  const size_t login_end = text.rfind('@');
  if (scheme_end == text.npos || login_end == text.npos || login_end < scheme_end) return false;
  return text.find(':', scheme_end + 1) < login_end ||
         ToLower(text.substr(0, scheme_end)).contains("redis");
}

}  // namespace penstock
