#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A scanner for JSON text from a source. It preserves the numbers that JSON libraries reject or
// round. As in DuckDB, NaN and the infinities are valid numbers.
namespace penstock {

// Lower than `kMaxJsonDepth`, to allow for the nesting of the response that contains the value.
inline constexpr int kMaxJsonTextDepth = 100;

// Tokens are stored in preorder: a value's token, then its members' tokens, each key before its
// value.
struct JsonToken {
  enum class Kind : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  std::string_view text;     // The entire value, including its quotes or brackets.
  uint32_t token_count = 1;  // The number of tokens in the value, including this one.
  Kind kind = Kind::kNull;

  const JsonToken* GetFirstChild() const { return this + 1; }
  const JsonToken* GetNextSibling() const { return this + token_count; }
};

struct JsonScanResult {
  bool is_valid = false;
  bool is_too_deep = false;
  size_t end = 0;  // The offset after the value, or of the syntax error.
};

// Scans the JSON value at the start of `text`, and overwrites `tokens` with its tokens.
JsonScanResult ScanJson(std::string_view text, std::vector<JsonToken>& tokens);

// Returns the unescaped contents of a string token, as a view into `token.text` or `scratch`.
std::string_view DecodeJsonString(const JsonToken& token, std::string& scratch);

// Returns true if `text`, which must be UTF-8, is exactly one JSON value.
bool IsJsonText(std::string_view text);

// Appends the value without whitespace, and quotes each number that does not round-trip through a
// double. If `text` is not one JSON value, appends it as a string.
void AppendJsonText(std::string_view text, std::string& out);

}  // namespace penstock
