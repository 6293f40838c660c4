#pragma once

#include <string>
#include <string_view>

namespace penstock {

// Returns a glob pattern that matches only `text`.
inline std::string EscapeGlob(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return escaped;
}

}  // namespace penstock
