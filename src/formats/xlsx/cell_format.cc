#include "formats/xlsx/cell_format.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/number.h"

namespace penstock::xlsx {
namespace {

using tabular::CellKind;

constexpr int64_t kMillisPerDay = kSecondsPerDay * 1000;
// A larger value under a format such as "h:mm" is a date after 1927 whose day is not shown.
constexpr double kMaxDurationDays = 10'000;

bool IsDuration(double serial, const CellFormat& format) {
  return format.is_elapsed || (format.min_duration && std::abs(serial) < kMaxDurationDays &&
                               (serial < 0 || serial >= *format.min_duration));
}

// Rounds `serial` to milliseconds, the resolution of spreadsheets; finer digits are rounding error.
CellKind AppendSerial(double serial, const CellFormat& format, int epoch, std::string& out) {
  const int64_t millis = std::llround(serial * kMillisPerDay);
  if (IsDuration(serial, format)) {
    AppendInterval({.micros = millis * 1000}, TimeStyle::kSql, out);
    return CellKind::kInterval;
  }
  int64_t day = millis / kMillisPerDay;
  const int64_t micros = millis % kMillisPerDay * 1000;
  if (day == 0 && (!format.has_date || epoch == kEpochOf1900)) {
    AppendTime(micros, out);
    return CellKind::kUntyped;
  }
  // The 1900 date system includes the nonexistent date 1900-02-29.
  if (epoch == kEpochOf1900 && day == 60) {
    out += "1900-02-29";
    return CellKind::kText;
  }
  if (epoch == kEpochOf1900 && day < 60) ++day;
  if (micros == 0 && !format.has_time) {
    AppendDate(static_cast<int32_t>(day - epoch), TimeStyle::kSql, out);
  } else {
    AppendTimestamp((day - epoch) * kMicrosPerDay + micros, TypeId::kTimestamp, TimeStyle::kSql,
                    out);
  }
  return CellKind::kUntyped;
}

}  // namespace

// Format ids 27 to 36 and 50 to 58 are the East Asian date and time formats.
CellFormat CellFormat::FromBuiltInId(int id) {
  const auto is_in_range = [&](int first, int last) { return id >= first && id <= last; };
  CellFormat format{.has_date = is_in_range(14, 17) || id == 22 || is_in_range(27, 31) ||
                                is_in_range(34, 36) || is_in_range(50, 58),
                    .has_time = is_in_range(18, 22) || is_in_range(32, 33) || is_in_range(45, 47),
                    .is_elapsed = id == 46};
  // Format ids 45 and 47 are "mm:ss" and "mm:ss.0".
  if (format.has_time && !format.has_date) format.min_duration = is_in_range(45, 47) ? 0 : 1;
  return format;
}

CellFormat CellFormat::FromFormatCode(std::string_view code) {
  CellFormat format;
  const std::string lowercase_code = ReplaceAll(ToLower(code), "am/pm", "");
  std::string fields;  // One letter for each run of y, m, d, h or s.
  for (size_t offset = 0; offset < lowercase_code.size() && lowercase_code[offset] != ';';
       ++offset) {
    const char c = lowercase_code[offset];
    if (c == '"' || c == '[') {
      const size_t end =
          std::min(lowercase_code.find(c == '"' ? '"' : ']', offset + 1), lowercase_code.size());
      format.is_elapsed |= c == '[' && end > offset + 1 &&
                           lowercase_code.find_first_not_of("hms", offset + 1) == end;
      offset = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++offset;
    } else if (std::string_view("ymdhs").contains(c) && !fields.ends_with(c)) {
      fields += c;
    }
  }
  // An "m" is the minute after an hour or before a second, and otherwise the month.
  const std::string date_fields = ReplaceAll(ReplaceAll(fields, "hm", "h"), "ms", "s");
  const bool has_calendar = date_fields.contains('y') || date_fields.contains('m');
  format.has_time = format.is_elapsed || fields.contains('h') || fields.contains('s');
  format.has_date = has_calendar || fields.contains('d');
  if (format.has_time && !has_calendar) {
    format.min_duration = fields.contains('h') && !format.has_date ? 1 : 0;
  }
  if (auto code_format = fields.empty() ? CodeFormat::Parse(code) : std::nullopt) {
    format.code_format = std::make_shared<CodeFormat>(*std::move(code_format));
  }
  return format;
}

CellKind AppendNumberCell(std::string_view raw_value, const CellFormat& format, int epoch,
                          std::string& out) {
  const auto value = ParseNumber<double>(raw_value);
  if (!value) {
    out += raw_value;
    return CellKind::kText;
  }
  if ((format.has_date || format.has_time) && std::abs(*value) < kMaxDateSerial &&
      (*value >= 0 || IsDuration(*value, format))) {
    return AppendSerial(*value, format, epoch, out);
  }
  const size_t start = out.size();
  // Some writers store a long id with more digits than a spreadsheet would keep.
  if (const auto integer = ParseNumber<Int128>(raw_value)) {
    AppendInteger(*integer, out);
  } else if (std::abs(*value) <= kMaxSafeInteger && *value == std::trunc(*value)) {
    AppendInteger(static_cast<int64_t>(*value), out);
  } else if (std::abs(*value) >= 1e-6 && std::abs(*value) < 1e-4) {
    // AppendShortestFloat would give 0.00005 an exponent, which marks a measurement.
    std::array<char, 32> buffer;
    out.append(buffer.begin(),
               std::to_chars(buffer.begin(), buffer.end(), *value, std::chars_format::fixed).ptr);
  } else {
    AppendShortestFloat(*value, out);
  }
  if (!format.code_format) return CellKind::kNumber;
  const auto code = format.code_format->FormatNumber(std::string_view(out).substr(start));
  if (!code) return CellKind::kNumber;
  out.replace(start, std::string::npos, *code);
  return CellKind::kText;
}

void UnescapeXmlText(std::string& text) {
  constexpr size_t kEscapeLength = 7;
  const auto is_escape = [&](size_t offset) {
    return text.compare(offset, 2, "_x") == 0 && offset + kEscapeLength <= text.size() &&
           text[offset + 6] == '_' && DecodeHex(text.substr(offset + 2, 4));
  };
  if (!text.contains("_x")) return;
  std::string unescaped;
  for (size_t offset = 0; offset < text.size();) {
    // JSON has the same escapes of UTF-16 units, pairs included.
    std::string json_escapes;
    const size_t start = offset;
    for (; is_escape(offset); offset += kEscapeLength)
      json_escapes += "\\u" + text.substr(offset + 2, 4);
    if (offset == start) {
      unescaped += text[offset++];
    } else {
      unescaped += ParseJson('"' + json_escapes + '"')
                       .value_or(text.substr(start, offset - start))
                       .get<std::string>();
    }
  }
  text = std::move(unescaped);
}

std::string FormatColumnLetters(size_t index) {
  return (index < 26 ? "" : FormatColumnLetters(index / 26 - 1)) +
         static_cast<char>('A' + index % 26);
}

std::optional<CellReference> CellReference::Parse(std::string_view text) {
  CellReference reference;
  for (; !text.empty() && IsLetter(text.front()); text.remove_prefix(1)) {
    reference.column = reference.column * 26 + ((text.front() | 0x20) - 'a' + 1);
    if (reference.column > kMaxColumns) return std::nullopt;
  }
  if (text.empty()) return reference.column > 0 ? std::optional(reference) : std::nullopt;
  reference.row = ParseNumber<int32_t>(text).value_or(0);
  return reference.row > 0 ? std::optional(reference) : std::nullopt;
}

}  // namespace penstock::xlsx
