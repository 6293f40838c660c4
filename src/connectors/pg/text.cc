#include "connectors/pg/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/number.h"
#include "sql/padding.h"

namespace penstock::connectors::pg {
namespace {

constexpr size_t kMaxRetainedScratchBytes = 64 << 10;  // For each thread.

// The server's digits identify the value exactly, but are not always the shortest representation.
template <class Float>
bool AppendFloat(Column& column, std::string_view text) {
  const auto value = ParseNumber<Float>(text);
  if (value) column.Append(*value);
  return value.has_value();
}

bool AppendBytea(Column& column, std::string_view text) {
  const auto bytes = text.starts_with("\\x") ? DecodeHex(text.substr(2)) : std::nullopt;
  if (bytes) column.AppendBytes(*bytes);
  return bytes.has_value();
}

// Every locale prints all fractional digits, and marks a negative amount with "-" or parentheses.
bool AppendMoney(Column& column, std::string_view text) {
  std::string digits = text.find_first_of("-(") == text.npos ? "" : "-";
  std::ranges::copy_if(text, std::back_inserter(digits), IsDigit);
  const auto amount = ParseNumber(digits);
  if (amount) column.AppendDecimal(*amount);
  return amount.has_value();
}

bool ConsumeChar(std::string_view& rest, char expected) {
  if (!rest.starts_with(expected)) return false;
  rest.remove_prefix(1);
  return true;
}

// Consumes a quoted element, whose opening quote is already consumed, and unescapes it into `text`.
bool ConsumeQuoted(std::string_view& rest, std::string& text) {
  text.clear();
  while (!ConsumeChar(rest, '"')) {
    ConsumeChar(rest, '\\');
    if (rest.empty()) return false;
    text += rest.front();
    rest.remove_prefix(1);
  }
  return true;
}

std::string QuoteElement(std::string_view text) {
  const bool needs_quotes = text.empty() || EqualsIgnoringCase(text, "null") ||
                            text.find_first_of("\"\\{}, \t\n\r\v\f") != text.npos;
  return needs_quotes ? QuoteWithBackslashes(text, '"') : std::string(text);
}

bool ConsumeElement(Column& column, std::string_view& rest, Appender append) {
  if (!ConsumeChar(rest, '"')) {
    const std::string_view text = rest.substr(0, rest.find_first_of(",}"));
    rest.remove_prefix(text.size());
    if (text != "NULL") return !text.starts_with('{') && append(column, text);
    column.AppendNull();
    return true;
  }
  thread_local std::string text;
  const bool appended = ConsumeQuoted(rest, text) && append(column, text);
  if (text.capacity() > kMaxRetainedScratchBytes) std::string().swap(text);
  return appended;
}

bool ConsumeArray(Column& column, std::string_view& rest, Appender append) {
  if (!ConsumeChar(rest, '{')) return false;
  Column& items = column.child();
  const auto consume_item = items.type().id == TypeId::kList ? ConsumeArray : ConsumeElement;
  if (!rest.starts_with('}')) {
    do {
      if (!consume_item(items, rest, append)) return false;
    } while (ConsumeChar(rest, ','));
  }
  column.FinishNestedValue();
  return ConsumeChar(rest, '}');
}

// Uses fixed notation from 1e-04 up to `digits` integer digits, and scientific notation otherwise.
template <class Float>
void PrintFloat(Float value, int digits, std::string& out) {
  if (!std::isfinite(value)) return AppendShortestFloat(value, out);
  const Float size = std::abs(value);
  const bool is_fixed_notation =
      size == 0 || (size >= Float(1e-4) && size < std::pow(10.0, digits));
  std::array<char, 48> text;
  const auto format = is_fixed_notation ? std::chars_format::fixed : std::chars_format::scientific;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value, format).ptr);
}

// A positive field that follows a negative field is printed with a plus sign.
void PrintInterval(const Interval& interval, std::string& out) {
  const size_t start = out.size();
  bool after_negative = false;
  const auto begin_part = [&](int64_t count) {
    if (out.size() > start) out += ' ';
    if (std::exchange(after_negative, count < 0) && count > 0) out += '+';
  };
  for (const auto& [count, unit] : {std::pair{interval.months / 12, " year"},
                                    {interval.months % 12, " mon"},
                                    {interval.days, " day"}}) {
    if (count == 0) continue;
    begin_part(count);
    out.append(std::to_string(count)).append(unit).append(count == 1 ? "" : "s");
  }
  if (interval.micros == 0 && out.size() > start) return;
  begin_part(interval.micros);
  AppendInterval({.micros = interval.micros}, TimeStyle::kSql, out);
}

void PrintArray(const Column& column, size_t row, std::string& out) {
  const Column& items = column.child();
  std::string text;
  out += '{';
  for (size_t item = column.GetBeginOffset(row); item < column.GetEndOffset(row); ++item) {
    if (item != column.GetBeginOffset(row)) out += ',';
    if (items.IsNull(item)) {
      out += "NULL";
      continue;
    }
    text.clear();
    PrintAsServer(items, item, text);
    out += items.type().id == TypeId::kList ? text : QuoteElement(text);
  }
  out += '}';
}

}  // namespace

Appender GetTextAppender(Kind kind) {
  switch (kind) {
    case Kind::kFloat:
      return AppendFloat<float>;
    case Kind::kDouble:
      return AppendFloat<double>;
    case Kind::kBytea:
      return AppendBytea;
    case Kind::kMoney:
      return AppendMoney;
    case Kind::kPaddedText:
      return AppendUnpadded;
    default:
      return AppendParsed;
  }
}

bool AppendArray(Column& column, std::string_view text, Appender append_element) {
  const size_t initial_size = column.size();
  if (ConsumeArray(column, text, append_element) && text.empty()) return true;
  column.Truncate(initial_size);
  return false;
}

// An element that has padding is always quoted.
std::string TrimArrayPadding(std::string_view text) {
  std::string trimmed;
  for (std::string element; !text.empty();) {
    if (!ConsumeChar(text, '"')) {
      trimmed += text.front();
      text.remove_prefix(1);
    } else if (ConsumeQuoted(text, element)) {
      trimmed += QuoteElement(sql::TrimCharPadding(element));
    }
  }
  return trimmed;
}

void PrintAsServer(const Column& column, size_t row, std::string& out) {
  switch (column.type().id) {
    case TypeId::kBoolean:
      out += column.Get<bool>(row) ? 't' : 'f';
      return;
    case TypeId::kFloat:
      return PrintFloat(column.Get<float>(row), 6, out);
    case TypeId::kDouble:
      return PrintFloat(column.Get<double>(row), 15, out);
    case TypeId::kInterval:
      return PrintInterval(column.Get<Interval>(row), out);
    case TypeId::kList:
      return PrintArray(column, row, out);
    default:
      return AppendPlainText(column, row, out);
  }
}

}  // namespace penstock::connectors::pg
