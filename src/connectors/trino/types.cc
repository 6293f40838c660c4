#include "connectors/trino/types.h"

#include <map>

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/number.h"
#include "sql/padding.h"

namespace penstock::connectors::trino {
namespace {

using http_client::WireType;

// Returns the UTC offset of `zone` at the time `local`. Returns nullopt if an offset transition
// makes it ambiguous, or if it is before 1970, where copies of the time zone database differ.
std::optional<int64_t> FindUtcOffsetSeconds(std::string_view zone, std::string_view local) {
  const std::optional<ParsedDateTime> datetime = ParseDateTime(local);
  const std::optional<int64_t> micros = datetime ? datetime->ToMicros() : std::nullopt;
  if (!micros || *micros < 0) return std::nullopt;
  try {
    const std::chrono::local_seconds local_time(std::chrono::seconds(*micros / kMicrosPerSecond));
    const std::chrono::local_info info = std::chrono::locate_zone(zone)->get_info(local_time);
    if (info.result == std::chrono::local_info::unique) return info.first.offset.count();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the zone is unknown here.
  }
  return std::nullopt;
}

// `wire_text` is "2031-05-06 07:08:09.5 UTC", "... +05:45" or "... Asia/Kathmandu". A value that
// cannot be resolved to an instant is copied unchanged, which widens the column to text.
bool DecodeZonedTimestamp(std::string_view wire_text, std::string& out) {
  const size_t space = wire_text.rfind(' ');
  if (space == std::string_view::npos) return false;
  const std::string_view local = wire_text.substr(0, space);
  const std::string_view zone = wire_text.substr(space + 1);
  if (zone == "UTC" || zone.starts_with('+') || zone.starts_with('-')) {
    out.append(local).append(zone == "UTC" ? "+00" : zone);
  } else if (const auto offset = FindUtcOffsetSeconds(zone, local); offset && *offset % 60 == 0) {
    const int64_t minutes = std::abs(*offset) / 60;
    out += Format("{}{}{:02}:{:02}", local, *offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
  } else {
    out += wire_text;
  }
  return true;
}

// `wire_text` has the form "-1-2". The sign applies to both the years and the months.
bool DecodeYearMonthInterval(std::string_view wire_text, std::string& out) {
  const size_t dash = wire_text.find('-', 1);
  if (dash == std::string_view::npos) return false;
  out += Format("P{}Y{}{}M", wire_text.substr(0, dash), wire_text.starts_with('-') ? "-" : "",
                wire_text.substr(dash + 1));
  return true;
}

// `wire_text` has the form "-2 03:04:05.678". The sign applies to both the days and the time.
bool DecodeDaySecondInterval(std::string_view wire_text, std::string& out) {
  const size_t space = wire_text.find(' ');
  if (space == std::string_view::npos) return false;
  out += Format("{} days {}{}", wire_text.substr(0, space), wire_text.starts_with('-') ? "-" : "",
                wire_text.substr(space + 1));
  return true;
}

bool DecodePaddedText(std::string_view wire_text, std::string& out) {
  out += sql::TrimCharPadding(wire_text);
  return true;
}

WireType GetRowWireType(const std::vector<Json>& fields) {
  std::vector<std::string> names;
  std::vector<WireType> parts;
  for (const Json& field : fields) {
    names.push_back(GetString(GetMember(field, "fieldName"), "name"));
    parts.push_back(GetWireType(GetMember(field, "typeSignature")));
  }
  return WireType::MakeStruct(std::move(names), std::move(parts));
}

}  // namespace

WireType GetWireType(const Json& signature) {
  static const std::map<std::string, WireType, std::less<>> kScalarTypes = {
      {"boolean", WireType::MakeScalar(TypeId::kBoolean)},
      {"tinyint", WireType::MakeScalar(TypeId::kInt8)},
      {"smallint", WireType::MakeScalar(TypeId::kInt16)},
      {"integer", WireType::MakeScalar(TypeId::kInt32)},
      {"bigint", WireType::MakeScalar(TypeId::kInt64)},
      {"real", WireType::MakeScalar(TypeId::kFloat)},
      {"double", WireType::MakeScalar(TypeId::kDouble)},
      {"char", WireType::MakeScalar(TypeId::kText, DecodePaddedText)},
      {"varbinary", WireType::MakeScalar(TypeId::kBlob, http_client::DecodeBase64Value)},
      {"json", WireType::MakeScalar(TypeId::kJson)},
      {"uuid", WireType::MakeScalar(TypeId::kUuid)},
      {"date", WireType::MakeScalar(TypeId::kDate)},
      {"time", WireType::MakeScalar(TypeId::kTime)},
      {"timestamp with time zone",
       WireType::MakeScalar(TypeId::kTimestampTz, DecodeZonedTimestamp)},
      {"interval year to month", WireType::MakeScalar(TypeId::kInterval, DecodeYearMonthInterval)},
      {"interval day to second", WireType::MakeScalar(TypeId::kInterval, DecodeDaySecondInterval)}};
  const std::string name = ToLower(GetString(signature, "rawType"));
  if (const auto scalar = kScalarTypes.find(name); scalar != kScalarTypes.end())
    return scalar->second;

  std::vector<Json> arguments;
  for (const Json& argument : GetMember(signature, "arguments"))
    arguments.push_back(GetMember(argument, "value"));
  const auto get_integer = [&](size_t index) {
    return index < arguments.size() && arguments[index].is_number_integer()
               ? arguments[index].get<int>()
               : -1;
  };
  if (name == "decimal" && get_integer(1) >= 0 && get_integer(0) >= std::max(get_integer(1), 1) &&
      get_integer(0) <= kMaxDecimalDigits) {
    return WireType::MakeScalar(MakeDecimalType(get_integer(0), get_integer(1)));
  }
  if (name == "timestamp") {
    return WireType::MakeScalar(get_integer(0) > 6 ? TypeId::kTimestampNs : TypeId::kTimestamp);
  }
  if (name == "array" && arguments.size() == 1)
    return WireType::MakeList(GetWireType(arguments[0]));
  if (name == "map" && arguments.size() == 2) {
    return WireType::MakeMap(GetWireType(arguments[0]), GetWireType(arguments[1]));
  }
  return name == "row" ? GetRowWireType(arguments) : WireType::MakeScalar(TypeId::kText);
}

}  // namespace penstock::connectors::trino
