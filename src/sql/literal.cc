#include "sql/literal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/format.h"
#include "base/text.h"

namespace penstock::sql {
namespace {

constexpr std::string_view kBytesKey = "$bytes";

bool IsNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto tokens = Lex(text, Dialect());
  return tokens && tokens->size() == 1 && tokens->front().kind == TokenKind::kNumber &&
         tokens->front().text == text;
}

// Rewrites `text` in fixed notation. JSON clients write 0.00002 as 2e-05, which some engines parse
// as a float instead of a decimal.
std::string ExpandExponent(std::string text) {
  constexpr size_t kDoubleDigits = 15;
  const size_t exponent = text.find_first_of("eE");
  const auto value = exponent == text.npos ? std::nullopt : ParseNumber<double>(text);
  if (!value || std::abs(*value) >= 1e15) return text;
  if (exponent > kDoubleDigits && SerializeJson(*value) != text) return text;
  std::array<char, 32> buffer;
  const auto [end, error] =
      std::to_chars(buffer.begin(), buffer.end(), *value, std::chars_format::fixed);
  if (error != std::errc()) return text;
  const std::string digits(buffer.begin(), end);
  // Without a fraction, the value would use integer division.
  return digits.contains('.') ? digits : digits + ".0";
}

std::string FillTemplate(std::string_view sql_template, std::string_view value) {
  return ReplaceAll(sql_template, "{}", value);
}

Result<std::string> FormatBytesLiteral(std::string_view bytes, const Dialect& dialect) {
  if (dialect.literals.bytes_template.empty()) {
    return MakeError(code::kInvalidInput, Format("{} has no binary values.", dialect.name),
                     {"Pass the value as text."});
  }
  return FillTemplate(dialect.literals.bytes_template, EncodeHex(bytes));
}

Result<std::string> FormatTextLiteral(std::string_view text, const Dialect& dialect) {
  const LiteralSyntax& syntax = dialect.literals;
  if (syntax.has_unquoted_dates && IsIsoDate(text)) return std::string(text);
  if (!text.contains('\0') || !dialect.grammar.escapes.nul_escape.empty()) {
    return QuoteString(text, dialect);
  }
  if (!syntax.nul_text_template.empty()) {
    return FillTemplate(syntax.nul_text_template, EncodeHex(text));
  }
  return MakeError(
      code::kInvalidInput,
      Format("A parameter contains a NUL byte, which a {} string cannot contain.", dialect.name),
      {"Remove it, or pass the value as bytes with --input-data @path."});
}

}  // namespace

Json MakeBytesParameter(std::string_view bytes) {
  return Json::object({{kBytesKey, EncodeHex(bytes)}});
}

bool IsIsoDate(std::string_view text) {
  std::string pattern(text.substr(0, 40));
  std::ranges::replace_if(pattern, IsDigit, '0');
  if (pattern == "0000-00-00") return true;
  if (!pattern.starts_with("0000-00-00T00:00:00")) return false;
  const size_t zone = pattern[19] == '.' ? pattern.find_first_not_of('0', 20) : 19;
  if (zone == pattern.npos || pattern.size() != text.size()) return false;
  const std::string_view rest = std::string_view(pattern).substr(zone);
  return rest == "Z" || rest == "+00:00" || rest == "-00:00" || rest == "+0000" || rest == "-0000";
}

Result<Value> ConvertJsonToValue(const Json& json) {
  using enum Value::Kind;
  if (json.is_null()) return Value{};
  if (json.is_string()) return Value{kText, json.get<std::string>()};
  if (json.is_object() && json.size() == 1 && json.contains(kBytesKey)) {
    if (auto bytes = DecodeHex(GetString(json, kBytesKey))) return Value{kBytes, std::move(*bytes)};
    return MakeError(code::kInvalidInput, "\"$bytes\" must be hexadecimal.",
                     {R"(Write bytes as {"$bytes": "00ff"}.)"});
  }
  std::string text = SerializeJson(json);
  if (json.is_boolean()) return Value{kBoolean, std::move(text)};
  if (json.is_structured() || !IsNumber(text)) return Value{kText, std::move(text)};
  const bool is_integer = ParseNumber(text).has_value();
  return Value{is_integer ? kInteger : kDecimal, ExpandExponent(std::move(text))};
}

Result<std::string> FormatLiteral(const Value& value, const Dialect& dialect) {
  switch (value.kind) {
    case Value::Kind::kNull:
      return "NULL";
    case Value::Kind::kBoolean:
      return value.text == "true" ? "TRUE" : "FALSE";
    case Value::Kind::kText:
      return FormatTextLiteral(value.text, dialect);
    case Value::Kind::kBytes:
      return FormatBytesLiteral(value.text, dialect);
    default:
      break;
  }
  if (!IsNumber(value.text))
    return MakeError(code::kInvalidInput, "A numeric parameter is not a valid SQL number.");
  // Parentheses separate the sign from an adjacent operator, as in 5-{{ n }} or {{ n }}::text.
  const bool needs_parentheses =
      value.text.starts_with('-') && dialect.literals.has_parenthesized_numbers;
  return needs_parentheses ? "(" + value.text + ")" : value.text;
}

Result<std::string> FormatListLiteral(const Json& list, const Dialect& dialect, bool allows_rows) {
  std::string out;
  for (const Json& element : list) {
    if (!out.empty()) out += ", ";
    out += allows_rows && element.is_array()
               ? "(" + TRY(FormatListLiteral(element, dialect, false)) + ")"
               : TRY(FormatJsonLiteral(element, dialect));
  }
  return out;
}

Result<std::string> FormatJsonLiteral(const Json& json, const Dialect& dialect) {
  const LiteralSyntax& syntax = dialect.literals;
  if (!json.is_array() || syntax.array_template.empty()) {
    return FormatLiteral(TRY(ConvertJsonToValue(json)), dialect);
  }
  if (json.empty() && !syntax.empty_array.empty()) return std::string(syntax.empty_array);
  return FillTemplate(syntax.array_template, TRY(FormatListLiteral(json, dialect, false)));
}

}  // namespace penstock::sql
