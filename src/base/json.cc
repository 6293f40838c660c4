#include "base/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "base/format.h"
#include "base/text.h"

template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace penstock {
namespace {

// Builds the same document as nlohmann's DOM parser, with a depth limit and with a key index for
// large objects, in which `ordered_map` would do a linear search for each key.
class DocumentBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit DocumentBuilder(LongNumberMode long_number_mode) : long_number_mode_(long_number_mode) {}

  bool null() override { return AddValue(nullptr); }
  bool boolean(bool value) override { return AddValue(value); }
  bool number_integer(int64_t value) override { return AddValue(value); }
  bool number_unsigned(uint64_t value) override { return AddValue(value); }
  bool number_float(double value, const std::string& text) override {
    const bool keeps_text =
        long_number_mode_ == LongNumberMode::kKeepRaw && SerializeJson(value) != text;
    return AddValue(keeps_text ? MakeRawJson(text) : Json(value));
  }
  bool string(std::string& value) override { return AddValue(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return OpenContainer(true); }
  bool start_array(size_t /*size*/) override { return OpenContainer(false); }
  bool key(std::string& name) override {
    open_containers_.back().keys.push_back(std::move(name));
    return true;
  }
  bool end_object() override { return CloseContainer(); }
  bool end_array() override { return CloseContainer(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    // The rest of the library's message quotes the input, which may contain a secret.
    cause = cause.substr(0, cause.find("; last read"));
    result_ = MakeError(code::kInvalidInput, Format("malformed JSON: {}", cause));
    return false;
  }

  Result<Json> TakeResult() { return std::move(result_); }

 private:
  struct Container {
    bool is_object;
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool AddValue(Json value) {
    if (open_containers_.empty()) {
      result_.emplace(std::move(value));
    } else {
      open_containers_.back().values.push_back(std::move(value));
    }
    return true;
  }

  bool OpenContainer(bool is_object) {
    if (open_containers_.size() == kMaxJsonDepth) {
      result_ = MakeError(code::kLimitExceeded,
                          Format("JSON nests deeper than {} levels", kMaxJsonDepth));
      return false;
    }
    open_containers_.push_back({.is_object = is_object});
    return true;
  }

  bool CloseContainer() {
    Container container = std::move(open_containers_.back());
    open_containers_.pop_back();
    if (!container.is_object) return AddValue(std::move(container.values));

    constexpr size_t kIndexThreshold = 32;
    Json::object_t members;
    members.reserve(container.keys.size());
    std::unordered_map<std::string_view, size_t> index;
    for (size_t i = 0; i < container.keys.size(); ++i) {
      if (container.keys.size() <= kIndexThreshold) {
        members[container.keys[i]] = std::move(container.values[i]);
      } else if (auto [entry, is_inserted] = index.emplace(container.keys[i], members.size());
                 is_inserted) {
        members.emplace_back(container.keys[i], std::move(container.values[i]));
      } else {
        (members.begin() + entry->second)->second = std::move(container.values[i]);
      }
    }
    return AddValue(std::move(members));
  }

  LongNumberMode long_number_mode_;
  std::vector<Container> open_containers_;
  Result<Json> result_;
};

constexpr auto kUnescapedBytes = [] {
  std::array<bool, 256> table{};
  for (int c = 0x20; c < 0x80; ++c) table[c] = c != '"' && c != '\\';
  return table;
}();

bool IsUnescapedByte(char c) { return kUnescapedBytes[static_cast<unsigned char>(c)]; }

struct Utf8Sequence {
  size_t bytes;  // The length of the sequence or of its longest valid prefix; at least 1.
  bool is_complete;
};

// `text` must start with a non-ASCII byte. The valid byte ranges are those of RFC 3629.
Utf8Sequence ReadUtf8Sequence(std::string_view text) {
  const auto lead_byte = static_cast<unsigned char>(text[0]);
  if (lead_byte < 0xC2 || lead_byte > 0xF4) return {1, false};
  const size_t length = lead_byte < 0xE0 ? 2 : lead_byte < 0xF0 ? 3 : 4;
  int min_byte = lead_byte == 0xE0 ? 0xA0 : lead_byte == 0xF0 ? 0x90 : 0x80;
  int max_byte = lead_byte == 0xED ? 0x9F : lead_byte == 0xF4 ? 0x8F : 0xBF;
  for (size_t offset = 1; offset < length; ++offset, min_byte = 0x80, max_byte = 0xBF) {
    const int next_byte = offset < text.size() ? static_cast<unsigned char>(text[offset]) : 0;
    if (next_byte < min_byte || next_byte > max_byte) return {offset, false};
  }
  return {length, true};
}

// Escapes a prefix of `text` and returns its length. The output equals that of `dump()` and takes a
// fifth of the time, which matters because an MCP reply embeds the whole envelope as one string.
size_t AppendEscapedChunk(std::string& out, std::string_view text) {
  constexpr size_t kChunkBytes = 1024;
  constexpr std::string_view kShortEscapeCharacters = "\b\f\n\r\t";
  std::array<char, kChunkBytes * 6> buffer;  // NOLINT(*-member-init)
  char* cursor = buffer.data();
  size_t offset = 0;
  for (const size_t end = std::min(text.size(), kChunkBytes); offset < end;) {
    const auto c = static_cast<unsigned char>(text[offset]);
    if (c >= 0x20 && c < 0x80) [[likely]] {
      *cursor = '\\';
      cursor += IsUnescapedByte(text[offset]) ? 0 : 1;
      *cursor++ = text[offset++];
    } else if (c >= 0x80) {
      const auto [bytes, is_complete] = ReadUtf8Sequence(text.substr(offset));
      cursor = std::ranges::copy(is_complete ? text.substr(offset, bytes) : "\uFFFD", cursor).out;
      offset += bytes;
    } else {
      const size_t escape_index = kShortEscapeCharacters.find(text[offset]);
      const std::string escape = escape_index == std::string_view::npos
                                     ? "\\u00" + EncodeHex(text.substr(offset, 1))
                                     : std::string{'\\', "bfnrt"[escape_index]};
      cursor = std::ranges::copy(escape, cursor).out;
      ++offset;
    }
  }
  out.append(buffer.data(), cursor);
  return offset;
}

// `depth` is negative for the compact form.
void AppendJson(std::string& out, const Json& value, int depth) {
  if (value.is_string()) return AppendJsonString(out, value.get_ref<const std::string&>());
  if (value.is_binary()) {
    out.append(reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size());
    return;
  }
  if (value.is_number_integer()) {
    out += value.is_number_unsigned() ? std::to_string(value.get<uint64_t>())
                                      : std::to_string(value.get<int64_t>());
    return;
  }
  if (value.is_null() || value.is_boolean()) {
    out += value.is_null() ? "null" : value.get<bool>() ? "true" : "false";
    return;
  }
  if (!value.is_structured()) {
    out += value.dump();
    return;
  }
  const auto append_newline = [&](int level) {
    if (depth >= 0) out.append("\n").append(static_cast<size_t>(level) * 2, ' ');
  };
  out += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ',';
    append_newline(depth + 1);
    if (value.is_object()) {
      AppendJsonString(out, item.key());
      out += depth < 0 ? ":" : ": ";
    }
    AppendJson(out, *item, depth < 0 ? depth : depth + 1);
  }
  if (!value.empty()) append_newline(depth);
  out += value.is_object() ? '}' : ']';
}

}  // namespace

Json MakeObjectWithCapacity(size_t member_count) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(member_count);
  return object;
}

Result<Json> ParseJson(std::string_view text, LongNumberMode long_number_mode) {
  DocumentBuilder builder(long_number_mode);
  Json::sax_parse(text, &builder);
  return builder.TakeResult();
}

// Parsed JSON never contains a binary value, so that type represents raw JSON text.
Json MakeRawJson(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  return Json::binary({bytes, bytes + text.size()});
}

bool IsRawJson(const Json& value) { return value.is_binary(); }

std::string SerializeJson(const Json& value) {
  std::string out;
  AppendJson(out, value, -1);
  return out;
}

std::string SerializeJsonIndented(const Json& value) {
  std::string out;
  AppendJson(out, value, 0);
  return out;
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  if (std::ranges::all_of(text, [](char c) { return IsUnescapedByte(c); })) {
    out += text;
  } else {
    // Escaping in chunks bounds the buffer that is needed for the worst-case expansion.
    while (!text.empty()) text.remove_prefix(AppendEscapedChunk(out, text));
  }
  out += '"';
}

const Json& GetMember(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto it = object.find(key);
  return it == object.end() ? kNull : *it;
}

std::string GetString(const Json& object, std::string_view key) {
  const Json& value = GetMember(object, key);
  return value.is_string() ? value.get<std::string>() : std::string();
}

int64_t GetInteger(const Json& object, std::string_view key, int64_t fallback) {
  const Json& value = GetMember(object, key);
  return value.is_number_integer() ? value.get<int64_t>() : fallback;
}

bool GetBool(const Json& object, std::string_view key) { return GetMember(object, key) == true; }

std::vector<std::string> GetStrings(const Json& object, std::string_view key) {
  std::vector<std::string> strings;
  for (const Json& item : GetMember(object, key)) {
    if (item.is_string()) strings.push_back(item.get<std::string>());
  }
  return strings;
}

}  // namespace penstock
