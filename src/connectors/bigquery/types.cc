#include "connectors/bigquery/types.h"

#include <map>

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/number.h"
#include "crypto/digest.h"

namespace penstock::connectors::bigquery {
namespace {

using http_client::WireType;

// Returns the GoogleSQL type name of `field`. The API reports legacy SQL type names.
std::string GetStandardTypeName(const Json& field) {
  static const std::map<std::string, std::string> kLegacyNames = {
      {"INTEGER", "INT64"}, {"FLOAT", "FLOAT64"}, {"BOOLEAN", "BOOL"}, {"RECORD", "STRUCT"}};
  const std::string name = GetString(field, "type");
  const auto legacy = kLegacyNames.find(name);
  return legacy == kLegacyNames.end() ? name : legacy->second;
}

// `wire_text` is microseconds since 1970, because the request sets `useInt64Timestamp`.
bool DecodeTimestamp(std::string_view wire_text, std::string& out) {
  const std::optional<int64_t> micros = ParseNumber(wire_text);
  if (micros) AppendTimestamp(*micros, TypeId::kTimestampTz, TimeStyle::kIso, out);
  return micros.has_value();
}

// `wire_text` has the form "-1-2 3 -4:5:6.789": years-months, days and a time, each with its own
// sign.
bool DecodeInterval(std::string_view wire_text, std::string& out) {
  const std::vector<std::string> parts = SplitString(wire_text, ' ');
  if (parts.size() != 3) return false;
  const size_t dash = parts[0].find('-', 1);
  const std::vector<std::string> time = SplitString(parts[2], ':');
  if (dash == std::string::npos || time.size() != 3) return false;
  const auto get_sign = [](const std::string& part) { return part.starts_with('-') ? "-" : ""; };
  out += Format("P{}Y{}{}M{}DT{}H{}{}M{}{}S", parts[0].substr(0, dash), get_sign(parts[0]),
                parts[0].substr(dash + 1), parts[1], time[0], get_sign(time[0]), time[1],
                get_sign(time[0]), time[2]);
  return true;
}

// `wire_text` has the form "[1700000000000000, UNBOUNDED)". The bounds are encoded as timestamps.
bool DecodeTimestampRange(std::string_view wire_text, std::string& out) {
  if (wire_text.size() < 2) return false;
  const char* separator = "[";
  for (const std::string& bound : SplitString(wire_text.substr(1, wire_text.size() - 2), ',')) {
    out += std::exchange(separator, ", ");
    if (!DecodeTimestamp(TrimWhitespace(bound), out)) out += TrimWhitespace(bound);
  }
  out += ')';
  return true;
}

WireType GetElementWireType(const Json& field) {
  static const std::map<std::string, WireType, std::less<>> kScalarTypes = {
      {"BOOL", WireType::MakeScalar(TypeId::kBoolean)},
      {"INT64", WireType::MakeScalar(TypeId::kInt64)},
      {"FLOAT64", WireType::MakeScalar(TypeId::kDouble)},
      {"NUMERIC", WireType::MakeScalar(MakeDecimalType(38, 9))},
      {"BIGNUMERIC", WireType::MakeScalar(TypeId::kNumeric)},
      {"BYTES", WireType::MakeScalar(TypeId::kBlob, http_client::DecodeBase64Value)},
      {"JSON", WireType::MakeScalar(TypeId::kJson)},
      {"DATE", WireType::MakeScalar(TypeId::kDate)},
      {"TIME", WireType::MakeScalar(TypeId::kTime)},
      {"DATETIME", WireType::MakeScalar(TypeId::kTimestamp)},
      {"TIMESTAMP", WireType::MakeScalar(TypeId::kTimestampTz, DecodeTimestamp)},
      {"INTERVAL", WireType::MakeScalar(TypeId::kInterval, DecodeInterval)}};
  const std::string name = GetStandardTypeName(field);
  if (const auto scalar = kScalarTypes.find(name); scalar != kScalarTypes.end())
    return scalar->second;
  if (name != "STRUCT") {
    const bool has_timestamps =
        GetString(GetMember(field, "rangeElementType"), "type") == "TIMESTAMP";
    return WireType::MakeScalar(TypeId::kText, has_timestamps ? DecodeTimestampRange : nullptr);
  }
  std::vector<std::string> names;
  std::vector<WireType> parts;
  for (const Json& part : GetMember(field, "fields")) {
    names.push_back(GetString(part, "name"));
    parts.push_back(GetWireType(part));
  }
  return WireType::MakeStruct(std::move(names), std::move(parts));
}

std::string SelectNumericType(std::string_view text) {
  const std::optional<DecimalLiteral> number = DecimalLiteral::Parse(text);
  if (!number || number->CountIntegerDigits() > 38 || number->GetScale() > 38) return "FLOAT64";
  return number->ToUnscaled(38, 9) ? "NUMERIC" : "BIGNUMERIC";
}

}  // namespace

WireType GetWireType(const Json& field) {
  WireType element = GetElementWireType(field);
  return GetString(field, "mode") == "REPEATED" ? WireType::MakeList(std::move(element))
                                                : std::move(element);
}

std::string FormatDeclaredType(const Json& field) {
  std::string type = GetStandardTypeName(field);
  std::vector<std::string> parts;
  for (const Json& part : GetMember(field, "fields")) {
    parts.push_back(GetString(part, "name") + " " + FormatDeclaredType(part));
  }
  if (type == "RANGE") parts.push_back(GetStandardTypeName(GetMember(field, "rangeElementType")));
  if (!parts.empty()) type += "<" + JoinStrings(parts, ", ") + ">";

  std::vector<std::string> sizes;
  for (const char* key : {"maxLength", "precision", "scale"}) {
    if (field.contains(key)) sizes.push_back(GetString(field, key));
  }
  if (!sizes.empty()) type += "(" + JoinStrings(sizes, ", ") + ")";
  return GetString(field, "mode") == "REPEATED" ? "ARRAY<" + type + ">" : type;
}

Json BuildQueryParameter(const sql::Value& value) {
  using enum sql::Value::Kind;
  const std::string type = value.kind == kBoolean   ? "BOOL"
                           : value.kind == kInteger ? "INT64"
                           : value.kind == kDecimal ? SelectNumericType(value.text)
                           : value.kind == kBytes   ? "BYTES"
                                                    : "STRING";
  Json text = value.kind == kBytes ? EncodeBase64(value.text) : value.text;
  if (value.kind == kNull) text = nullptr;
  return {{"parameterType", {{"type", type}}}, {"parameterValue", {{"value", text}}}};
}

}  // namespace penstock::connectors::bigquery
