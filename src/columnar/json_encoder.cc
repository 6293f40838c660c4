#include "columnar/json_encoder.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/json_text.h"
#include "columnar/number.h"

namespace penstock {
namespace {

bool IsSafeDecimal(Int128 unscaled, int scale) {
  constexpr int64_t kSixteenDigits = 1'000'000'000'000'000;
  const auto is_short = [&] { return unscaled > -kSixteenDigits && unscaled < kSixteenDigits; };
  for (; !is_short() && scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  return scale == 0 ? IsSafeInteger(unscaled) : is_short();
}

// A source may format a number in ways that JSON does not allow, such as ".5" and "+1".
void AppendJsonNumeric(std::string_view text, std::string& out) {
  if (const auto number = DecimalLiteral::Parse(text);
      number && number->GetScale() <= kMaxDecimalDigits) {
    const auto scale = static_cast<int>(number->GetScale());
    const auto unscaled = number->ToUnscaled(kMaxDecimalDigits, scale);
    if (unscaled && IsSafeDecimal(*unscaled, scale))
      return AppendScaledDecimal(*unscaled, scale, out);
  }
  AppendJsonString(out, text);
}

void AppendUuid(Int128 value, std::string& out) {
  const auto bits = static_cast<unsigned __int128>(value) ^ static_cast<unsigned __int128>(1)
                                                                << 127;
  for (int digit = 0; digit < 32; ++digit) {
    if (digit == 8 || digit == 12 || digit == 16 || digit == 20) out += '-';
    out += "0123456789abcdef"[static_cast<size_t>(bits >> (124 - 4 * digit)) & 15];
  }
}

void AppendSequence(const Column& column, size_t row, std::string& out) {
  const bool is_map = column.type().id == TypeId::kMap;
  out += is_map ? '{' : '[';
  std::string key;
  for (size_t element_index = column.GetBeginOffset(row); element_index < column.GetEndOffset(row);
       ++element_index) {
    if (element_index != column.GetBeginOffset(row)) out += ',';
    if (is_map) {
      key.clear();
      AppendCellText(column.child(0), element_index, key);
      AppendJsonString(out, key);
      out += ':';
    }
    AppendJsonValue(column.child(is_map ? 1 : 0), element_index, out);
  }
  out += is_map ? '}' : ']';
}

// A struct with unnamed fields, such as the result of `(1, 2)`, is encoded as an array.
void AppendStruct(const Column& column, size_t row, std::string& out) {
  const Type& type = column.type();
  const bool has_names =
      type.children.empty() || !std::ranges::all_of(type.names, &std::string::empty);
  out += has_names ? '{' : '[';
  for (size_t i = 0; i < type.children.size(); ++i) {
    if (i > 0) out += ',';
    if (has_names) {
      AppendJsonString(out, type.names[i]);
      out += ':';
    }
    AppendJsonValue(column.child(i), row, out);
  }
  out += has_names ? '}' : ']';
}

void AppendText(const Column& column, size_t row, TimeStyle style, std::string& out) {
  switch (const TypeId id = column.type().id) {
    case TypeId::kNull:
      return;
    case TypeId::kBoolean:
      out += column.Get<uint8_t>(row) != 0 ? "true" : "false";
      return;
    case TypeId::kFloat:
      return AppendShortestFloat(column.Get<float>(row), out);
    case TypeId::kDouble:
      return AppendShortestFloat(column.Get<double>(row), out);
    case TypeId::kDecimal:
      return AppendScaledDecimal(column.GetDecimal(row), column.type().scale, out);
    case TypeId::kDate:
      return AppendDate(column.Get<int32_t>(row), style, out);
    case TypeId::kTime:
      return AppendTime(column.Get<int64_t>(row), out);
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTz:
      return AppendTimestamp(column.Get<int64_t>(row), id, style, out);
    case TypeId::kInterval:
      return AppendInterval(column.Get<Interval>(row), style, out);
    case TypeId::kUuid:
      return AppendUuid(column.Get<Int128>(row), out);
    case TypeId::kText:
    case TypeId::kJson:
    case TypeId::kNumeric:
      out += column.GetBytes(row);
      return;
    case TypeId::kBlob:
      out.append("\\x").append(EncodeHex(column.GetBytes(row)));
      return;
    case TypeId::kList:
    case TypeId::kMap:
      return AppendSequence(column, row, out);
    case TypeId::kStruct:
      return AppendStruct(column, row, out);
    default:
      return AppendInteger(GetIntegerValue(column, row), out);
  }
}

bool NeedsQuotes(const Column& column, size_t row) {
  switch (const TypeId id = column.type().id) {
    case TypeId::kBoolean:
    case TypeId::kList:
    case TypeId::kMap:
    case TypeId::kStruct:
      return false;
    case TypeId::kFloat:
      return !std::isfinite(column.Get<float>(row));
    case TypeId::kDouble:
      return !std::isfinite(column.Get<double>(row));
    case TypeId::kDecimal:
      return !IsSafeDecimal(column.GetDecimal(row), column.type().scale);
    default:
      return !IsInteger(id) || !IsSafeInteger(GetIntegerValue(column, row));
  }
}

}  // namespace

void AppendPlainText(const Column& column, size_t row, std::string& out) {
  AppendText(column, row, TimeStyle::kSql, out);
}

void AppendCellText(const Column& column, size_t row, std::string& out) {
  if (!column.IsNull(row)) AppendText(column, row, TimeStyle::kIso, out);
}

void AppendJsonValue(const Column& column, size_t row, std::string& out) {
  switch (column.IsNull(row) ? TypeId::kNull : column.type().id) {
    case TypeId::kNull:
      out += "null";
      return;
    case TypeId::kText:
      return AppendJsonString(out, column.GetBytes(row));
    case TypeId::kJson:
      return AppendJsonText(column.GetBytes(row), out);
    case TypeId::kNumeric:
      return AppendJsonNumeric(column.GetBytes(row), out);
    case TypeId::kBlob:
      out.append("\"\\\\x").append(EncodeHex(column.GetBytes(row))) += '"';
      return;
    default:
      break;
  }
  const bool needs_quotes = NeedsQuotes(column, row);
  if (needs_quotes) out += '"';
  AppendText(column, row, TimeStyle::kIso, out);
  if (needs_quotes) out += '"';
}

RecordEncoder::RecordEncoder(std::span<const std::string> names, size_t max_rows, size_t max_bytes)
    : max_rows_(max_rows), max_bytes_(max_bytes) {
  for (const std::string& name : names) {
    std::string key = keys_.empty() ? "" : ",";
    AppendJsonString(key, name);
    keys_.push_back(key + ":");
  }
}

bool RecordEncoder::Add(const Batch& batch) {
  for (size_t row = 0; row < batch.row_count(); ++row) {
    if (is_byte_limit_reached_ || row_count_ == max_rows_) return false;
    const size_t start = out_.size();
    out_ += row_count_ == 0 ? "{" : ",{";
    for (size_t i = 0; i < keys_.size() && !is_byte_limit_reached_; ++i) {
      const Column& column = batch.fields[i].column;
      // Skips encoding a value that alone exceeds `max_bytes_`.
      const bool is_bytes = column.type().id == TypeId::kText || column.type().id == TypeId::kBlob;
      is_byte_limit_reached_ = is_bytes && column.GetBytes(row).size() > max_bytes_;
      out_ += keys_[i];
      if (!is_byte_limit_reached_) AppendJsonValue(column, row, out_);
    }
    out_ += '}';
    if (is_byte_limit_reached_ || out_.size() >= max_bytes_) {
      is_byte_limit_reached_ = true;
      out_.resize(start);
      return false;
    }
    ++row_count_;
  }
  return !is_byte_limit_reached_;
}

std::string RecordEncoder::Finish() && {
  out_ += ']';
  return std::move(out_);
}

}  // namespace penstock
