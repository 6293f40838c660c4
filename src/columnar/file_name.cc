#include "columnar/file_name.h"

#include "base/text.h"
#include "columnar/convert.h"

namespace penstock {
namespace {

constexpr size_t kEscapeLength = 4;

// Returns the byte encoded by the escape at the start of `text`, or nullopt if there is no escape.
std::optional<char> ParseEscape(std::string_view text) {
  if (!text.starts_with("\\x") || text.size() < kEscapeLength) return std::nullopt;
  const auto bytes = DecodeHex(text.substr(2, 2));
  if (!bytes || ((bytes->front() & 0x80) == 0 && bytes->front() != '\\')) return std::nullopt;
  return bytes->front();
}

// Returns the length of the UTF-8 character at the start of `text`, or 0 if there is none.
size_t GetCharacterLength(std::string_view text) {
  for (size_t length = 1; length <= std::min<size_t>(4, text.size()); ++length) {
    if (IsUtf8(text.substr(0, length))) return length;
  }
  return 0;
}

}  // namespace

std::string EscapeFileName(std::string_view name) {
  if (!name.contains('\\') && IsUtf8(name)) return std::string(name);
  std::string escaped;
  while (!name.empty()) {
    const size_t length = ParseEscape(name) ? 0 : GetCharacterLength(name);
    escaped +=
        length > 0 ? std::string(name.substr(0, length)) : "\\x" + EncodeHex(name.substr(0, 1));
    name.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

std::string UnescapeFileName(std::string_view escaped) {
  std::string name;
  while (!escaped.empty()) {
    const auto byte = ParseEscape(escaped);
    name += byte.value_or(escaped.front());
    escaped.remove_prefix(byte ? kEscapeLength : 1);
  }
  return name;
}

}  // namespace penstock
