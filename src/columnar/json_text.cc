#include "columnar/json_text.h"

#include <simdjson.h>

#include <bit>
#include <cstring>

#include "base/json.h"
#include "base/text.h"
#include "columnar/number.h"

namespace penstock {
namespace {

using enum JsonToken::Kind;

class Scanner {
 public:
  Scanner(std::string_view text, std::vector<JsonToken>& tokens) : text_(text), tokens_(tokens) {}

  JsonScanResult Scan() {
    tokens_.clear();
    const bool is_valid = ScanValue(0);
    return {is_valid, is_too_deep_, offset_};
  }

 private:
  char Peek() const { return offset_ < text_.size() ? text_[offset_] : '\0'; }
  void SkipSpaces() {
    while (Peek() == ' ' || Peek() == '\n' || Peek() == '\t' || Peek() == '\r') ++offset_;
  }
  bool Skip(char c) {
    if (Peek() != c) return false;
    ++offset_;
    return true;
  }
  bool Skip(std::string_view word) {
    if (!text_.substr(offset_).starts_with(word)) return false;
    offset_ += word.size();
    return true;
  }
  bool SkipDigits() {
    const size_t start = offset_;
    while (IsDigit(Peek())) ++offset_;
    return offset_ > start;
  }
  bool SkipSymbol(char c) {
    SkipSpaces();
    return Skip(c);
  }

  bool ScanValue(int depth) {
    SkipSpaces();
    const size_t start = offset_;
    const size_t index = tokens_.size();
    tokens_.emplace_back();
    const auto finish_token = [&](JsonToken::Kind kind, bool is_valid) {
      tokens_[index] = {text_.substr(start, offset_ - start),
                        static_cast<uint32_t>(tokens_.size() - index), kind};
      return is_valid;
    };
    switch (Peek()) {
      case '{':
        return finish_token(kObject, ScanMembers('}', depth));
      case '[':
        return finish_token(kArray, ScanMembers(']', depth));
      case '"':
        return finish_token(kString, ScanString());
      case 't':
        return finish_token(kBoolean, Skip("true"));
      case 'f':
        return finish_token(kBoolean, Skip("false"));
      case 'n':
        return finish_token(kNull, Skip("null"));
      default:
        return finish_token(kNumber, ScanNumber());
    }
  }

  bool ScanMembers(char closing_bracket, int depth) {
    is_too_deep_ = depth == kMaxJsonTextDepth;
    if (is_too_deep_) return false;
    ++offset_;
    if (SkipSymbol(closing_bracket)) return true;
    do {
      SkipSpaces();
      if (closing_bracket == '}' && !(Peek() == '"' && ScanValue(depth) && SkipSymbol(':')))
        return false;
      if (!ScanValue(depth + 1)) return false;
    } while (SkipSymbol(','));
    return SkipSymbol(closing_bracket);
  }

  bool ScanNumber() {
    Skip('-');
    if (!Skip('0') && !SkipDigits()) return Skip("Infinity") || Skip("NaN");
    if (Skip('.') && !SkipDigits()) return false;
    if (!Skip('e') && !Skip('E')) return true;
    if (!Skip('+')) Skip('-');
    return SkipDigits();
  }

  // Consumes four hex digits and returns their high byte, or returns -1 if they are invalid.
  int ReadCodeUnitHighByte() {
    const auto bytes = DecodeHex(text_.substr(offset_, 4));
    if (!bytes || bytes->size() != 2) return -1;
    offset_ += 4;
    return static_cast<unsigned char>(bytes->front());
  }

  bool ScanEscape() {
    if (!Skip('u')) return std::string_view("\"\\/bfnrt").contains(Peek()) && Skip(Peek());
    const int high_byte = ReadCodeUnitHighByte();
    if ((high_byte & ~3) == 0xD8) return Skip("\\u") && (ReadCodeUnitHighByte() & ~3) == 0xDC;
    return high_byte >= 0 && (high_byte & ~3) != 0xDC;
  }

  // Advances eight bytes at a time, up to a quote, a backslash or a control character.
  void SkipPlainWords() {
    static_assert(std::endian::native == std::endian::little);
    constexpr uint64_t kLowBitMask = 0x0101010101010101;
    for (uint64_t word = 0; offset_ + sizeof word <= text_.size(); offset_ += sizeof word) {
      std::memcpy(&word, text_.data() + offset_, sizeof word);
      const uint64_t borrows = ((word ^ kLowBitMask * '"') - kLowBitMask) |
                               ((word ^ kLowBitMask * '\\') - kLowBitMask) |
                               (word - kLowBitMask * 0x20);
      if (const uint64_t match_mask = borrows & ~word & kLowBitMask * 0x80; match_mask != 0) {
        offset_ += std::countr_zero(match_mask) / 8;
        return;
      }
    }
  }

  bool ScanString() {
    ++offset_;
    for (SkipPlainWords(); static_cast<unsigned char>(Peek()) >= 0x20; SkipPlainWords()) {
      const char c = text_[offset_++];
      if (c == '"') return true;
      if (c == '\\' && !ScanEscape()) return false;
    }
    return false;
  }

  std::string_view text_;
  std::vector<JsonToken>& tokens_;
  size_t offset_ = 0;
  bool is_too_deep_ = false;
};

bool ScanDocument(std::string_view text, std::vector<JsonToken>& tokens) {
  const JsonScanResult scan = ScanJson(text, tokens);
  return scan.is_valid && text.find_first_not_of(" \t\r\n", scan.end) == std::string_view::npos;
}

void AppendLosslessJson(const JsonToken& token, std::string& out) {
  if (token.kind != kArray && token.kind != kObject) {
    const std::string_view quote =
        token.kind == kNumber && !RoundTripsThroughDouble(token.text) ? "\"" : "";
    out.append(quote).append(token.text).append(quote);
    return;
  }
  out += token.text.front();
  size_t member_count = 0;
  for (const JsonToken* member = token.GetFirstChild(); member != token.GetNextSibling();
       member = member->GetNextSibling()) {
    if (member_count++ > 0) out += token.kind == kObject && member_count % 2 == 0 ? ':' : ',';
    AppendLosslessJson(*member, out);
  }
  out += token.text.back();
}

}  // namespace

JsonScanResult ScanJson(std::string_view text, std::vector<JsonToken>& tokens) {
  return Scanner(text, tokens).Scan();
}

std::string_view DecodeJsonString(const JsonToken& token, std::string& scratch) {
  if (!token.text.contains('\\')) return token.text.substr(1, token.text.size() - 2);
  static const simdjson::ondemand::parser kParser = [] {
    simdjson::ondemand::parser parser;
    if (parser.allocate(0) != simdjson::SUCCESS) throw std::bad_alloc();
    return parser;
  }();
  // simdjson reads and writes past the end, so `scratch` holds the input and the output, each
  // padded.
  const size_t padded_size = token.text.size() + simdjson::SIMDJSON_PADDING;
  scratch.assign(token.text.substr(1)).resize(2 * padded_size);
  auto* const escaped = reinterpret_cast<uint8_t*>(scratch.data());
  uint8_t* unescaped = escaped + padded_size;
  // `ScanJson` has already validated the escapes.
  return kParser.unescape(simdjson::ondemand::raw_json_string(escaped), unescaped).value_unsafe();
}

bool IsJsonText(std::string_view text) {
  std::vector<JsonToken> tokens;
  tokens.reserve(32);
  return ScanDocument(text, tokens);
}

void AppendJsonText(std::string_view text, std::string& out) {
  std::vector<JsonToken> tokens;
  ScanDocument(text, tokens) ? AppendLosslessJson(tokens.front(), out)
                             : AppendJsonString(out, text);
}

}  // namespace penstock
