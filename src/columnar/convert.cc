#include "columnar/convert.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/json_text.h"
#include "columnar/number.h"

namespace penstock {
namespace {

bool AppendBytesIf(bool is_valid, Column& column, std::string_view bytes) {
  if (is_valid) column.AppendBytes(bytes);
  return is_valid;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  if (text == "t" || text == "1" || EqualsIgnoringCase(text, "true")) return true;
  if (text == "f" || text == "0" || EqualsIgnoringCase(text, "false")) return false;
  return std::nullopt;
}

std::optional<Int128> ParseUnscaled(std::string_view text, int precision, int scale) {
  const auto number = DecimalLiteral::Parse(text);
  return number ? number->ToUnscaled(precision, scale) : std::nullopt;
}

std::optional<Int128> ParseInteger(std::string_view text) {
  if (const auto int64_value = ParseNumber(text)) return *int64_value;
  if (const auto int128_value = ParseNumber<Int128>(text)) return int128_value;
  return ParseUnscaled(text, kMaxDecimalDigits, 0);
}

std::optional<Int128> ParseUuid(std::string_view text) {
  if (text.size() != 36) return std::nullopt;
  unsigned __int128 bits = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (index == 8 || index == 13 || index == 18 || index == 23) {
      if (c != '-') return std::nullopt;
    } else if (IsHexDigit(c)) {
      bits = bits << 4 | (IsDigit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
    } else {
      return std::nullopt;
    }
  }
  return static_cast<Int128>(bits ^ static_cast<unsigned __int128>(1) << 127);
}

bool IsNumeric(std::string_view text) {
  if (DecimalLiteral::Parse(text)) return true;
  const auto non_finite_value = ParseExactDouble(text);
  return non_finite_value && !std::isfinite(*non_finite_value);
}

// In a `kTimestampTz` column, a timestamp without a UTC offset is interpreted as UTC.
bool AppendDateTime(Column& column, std::string_view text) {
  const TypeId id = column.type().id;
  const auto date_time = ParseDateTime(text);
  if (!date_time || (date_time->has_zone && id != TypeId::kTimestampTz)) return false;
  if (id == TypeId::kDate)
    return !date_time->has_time && column.AppendIfPresent(std::optional(date_time->days));
  return column.AppendIfPresent(id == TypeId::kTimestampNs ? date_time->ToNanos()
                                                           : date_time->ToMicros());
}

bool IsNested(TypeId id) { return id >= TypeId::kList; }
bool IsStoredAsText(TypeId id) {
  return id == TypeId::kText || id == TypeId::kJson || id == TypeId::kNumeric;
}

bool AppendConverted(const Column& source_column, size_t row, Column& target_column,
                     ValueFormatter formatter, std::string& text);

bool AppendNested(const Column& source_column, size_t row, Column& target_column,
                  std::string& text) {
  const size_t child_count = source_column.type().children.size();
  if (child_count != target_column.type().children.size()) return false;
  const bool is_struct = source_column.type().id == TypeId::kStruct;
  const size_t begin = is_struct ? row : source_column.GetBeginOffset(row);
  const size_t end = is_struct ? row + 1 : source_column.GetEndOffset(row);
  for (size_t i = 0; i < child_count; ++i) {
    for (size_t element_index = begin; element_index < end; ++element_index) {
      if (!AppendConverted(source_column.child(i), element_index, target_column.child(i), nullptr,
                           text))
        return false;
    }
  }
  target_column.FinishNestedValue();
  return true;
}

// `text` is a scratch buffer.
bool AppendConverted(const Column& source_column, size_t row, Column& target_column,
                     ValueFormatter formatter, std::string& text) {
  const TypeId source = source_column.type().id;
  const TypeId target = target_column.type().id;
  if (source_column.IsNull(row)) {
    target_column.AppendNull();
    return true;
  }
  if (IsNested(source) && source == target)
    return AppendNested(source_column, row, target_column, text);
  if (IsStoredAsText(source) || (source == TypeId::kBlob && target == TypeId::kBlob)) {
    if (source != target) return AppendParsed(target_column, source_column.GetBytes(row));
    return AppendBytesIf(true, target_column, source_column.GetBytes(row));
  }
  if (IsInteger(source) && IsInteger(target))
    return TryAppendInteger(target_column, GetIntegerValue(source_column, row));
  if (IsInteger(source) && target == TypeId::kDouble) {
    const Int128 value = GetIntegerValue(source_column, row);
    if (!IsSafeInteger(value)) return false;
    return target_column.AppendIfPresent(
        std::optional(static_cast<double>(static_cast<int64_t>(value))));
  }
  if (source == TypeId::kFloat && target == TypeId::kDouble) {
    return target_column.AppendIfPresent(std::optional<double>(source_column.Get<float>(row)));
  }
  // All other conversions go through text, which `AppendParsed` accepts only if it is lossless.
  text.clear();
  const bool is_text_target = target == TypeId::kText || target == TypeId::kBlob;
  if (source == TypeId::kBoolean && !is_text_target && target != TypeId::kJson) {
    return AppendParsed(target_column, source_column.Get<bool>(row) ? "1" : "0");
  }
  (is_text_target && formatter != nullptr ? formatter : AppendPlainText)(source_column, row, text);
  return AppendParsed(target_column, text);
}

}  // namespace

bool AppendParsed(Column& column, std::string_view text) {
  const Type& type = column.type();
  if (IsInteger(type.id)) {
    const auto value = ParseInteger(text);
    return value && TryAppendInteger(column, *value);
  }
  switch (type.id) {
    case TypeId::kBoolean:
      return column.AppendIfPresent(ParseBoolean(text));
    case TypeId::kFloat:
      return column.AppendIfPresent(ParseExactFloat(text));
    case TypeId::kDouble:
      return column.AppendIfPresent(ParseExactDouble(text));
    case TypeId::kDecimal: {
      const auto unscaled = ParseUnscaled(text, type.precision, type.scale);
      if (unscaled) column.AppendDecimal(*unscaled);
      return unscaled.has_value();
    }
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTz:
      return AppendDateTime(column, text);
    case TypeId::kTime:
      return column.AppendIfPresent(ParseTime(text));
    case TypeId::kInterval:
      return column.AppendIfPresent(ParseInterval(text));
    case TypeId::kUuid:
      return column.AppendIfPresent(ParseUuid(text));
    case TypeId::kText:
      return AppendBytesIf(IsUtf8(text), column, text);
    case TypeId::kJson:
      return AppendBytesIf(IsUtf8(text) && IsJsonText(text), column, text);
    case TypeId::kBlob:
      return AppendBytesIf(true, column, text);
    case TypeId::kNumeric:
      return AppendBytesIf(IsNumeric(text), column, text);
    default:
      return false;
  }
}

void AppendParsedOrWiden(Field& field, std::string_view text) {
  if (AppendParsed(field.column, text)) return;
  if (!IsUtf8(text) || !WidenField(field, {TypeId::kText})) WidenField(field, {TypeId::kBlob});
  field.column.AppendBytes(text);
}

std::optional<Column> ConvertColumn(const Column& column, const Type& target_type,
                                    ValueFormatter formatter) {
  Column converted(target_type);
  std::string scratch;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!AppendConverted(column, row, converted, formatter, scratch)) return std::nullopt;
  }
  return converted;
}

bool WidenField(Field& field, const Type& target_type) {
  if (field.column.type() == target_type) return true;
  auto converted = ConvertColumn(field.column, target_type, field.formatter);
  if (!converted) return false;
  field.column = *std::move(converted);
  return true;
}

void NumericRange::Add(const Column& column) {
  for (size_t row = 0; row < column.size() && all_finite_; ++row) {
    if (column.IsNull(row)) continue;
    const auto number = DecimalLiteral::Parse(column.GetBytes(row));
    all_finite_ = number.has_value();
    if (!number) return;
    integer_digits_ = std::max<size_t>(integer_digits_, number->CountIntegerDigits());
    scale_ = std::max<size_t>(scale_, number->GetScale());
    literal_scale_ = std::max<size_t>(literal_scale_, number->literal_scale);
  }
}

Type NumericRange::InferType() const {
  if (!all_finite_ || integer_digits_ + scale_ > kMaxDecimalDigits) return {TypeId::kText};
  const size_t scale = std::min(literal_scale_, kMaxDecimalDigits - integer_digits_);
  return MakeDecimalType(std::max(1, static_cast<int>(integer_digits_ + scale)),
                         static_cast<int>(scale));
}

std::vector<std::string> MakeNamesUnique(std::vector<std::string>& names) {
  struct NameUsage {
    size_t first_index;
    size_t last_suffix = 0;
  };
  // All original names are reserved first, so that a suffixed name cannot collide with a later one.
  std::unordered_map<std::string, NameUsage> usage_by_name;
  for (size_t i = 0; i < names.size(); ++i) usage_by_name.emplace(ToLower(names[i]), NameUsage{i});

  std::vector<std::string> warnings;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string original_name = names[i];
    NameUsage& usage = usage_by_name.at(ToLower(original_name));
    if (usage.first_index == i && !original_name.empty()) continue;
    if (original_name.empty()) usage.last_suffix = std::max(usage.last_suffix, i);
    do {
      names[i] =
          Format("{}_{}", original_name.empty() ? "column" : original_name, ++usage.last_suffix);
    } while (!usage_by_name.emplace(ToLower(names[i]), NameUsage{i}).second);
    warnings.push_back(
        original_name.empty()
            ? Format("Column {} has no name, and was renamed to \"{}\".", i + 1, names[i])
            : Format("Column {} has the duplicate name \"{}\", and was renamed to \"{}\".", i + 1,
                     original_name, names[i]));
  }
  return warnings;
}

}  // namespace penstock
