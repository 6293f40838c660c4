#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "base/error.h"

// Explicitly instantiated in json.cc.
extern template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace penstock {

using Json = nlohmann::ordered_json;

inline constexpr size_t kMaxJsonDepth = 128;

// How to parse a number whose text would change as a double or a 64-bit integer, such as 1.10.
enum class LongNumberMode {
  kRound,
  kKeepRaw,  // Stores the original text with `MakeRawJson`.
};

// Fails with `invalid_input` and the position of the error, or with `limit_exceeded` if the nesting
// depth exceeds `kMaxJsonDepth`.
Result<Json> ParseJson(std::string_view text,
                       LongNumberMode long_number_mode = LongNumberMode::kRound);

// Returns an empty object with capacity for `member_count` members. Reallocation deep-copies every
// member, so use this for an object that will contain rows or a long array.
Json MakeObjectWithCapacity(size_t member_count);

// Wraps serialized JSON, which `SerializeJson` copies to its output without parsing.
Json MakeRawJson(std::string_view text);
bool IsRawJson(const Json& value);

// Use these instead of `dump()`: they support `MakeRawJson` values and replace invalid UTF-8.
std::string SerializeJson(const Json& value);
std::string SerializeJsonIndented(const Json& value);

// Appends `text` as a quoted JSON string.
void AppendJsonString(std::string& out, std::string_view text);

// Lenient accessors: a member that is absent or has another type yields an empty or default value.
const Json& GetMember(const Json& object, std::string_view key);  // Null when absent.
std::string GetString(const Json& object, std::string_view key);
int64_t GetInteger(const Json& object, std::string_view key, int64_t fallback = 0);
bool GetBool(const Json& object, std::string_view key);
std::vector<std::string> GetStrings(const Json& object, std::string_view key);

}  // namespace penstock
