#include "connectors/sqlite/column_reader.h"

#include <array>
#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "columnar/number.h"

namespace penstock::connectors::sqlite {
namespace {

using enum TypeId;

std::optional<Type> ParseDecimalType(std::string_view declared_type) {
  const size_t open = declared_type.find('(');
  if (open == std::string_view::npos || !declared_type.ends_with(')')) return std::nullopt;
  const auto numbers =
      SplitString(declared_type.substr(open + 1, declared_type.size() - open - 2), ',');
  if (numbers.empty()) return std::nullopt;
  const auto precision = ParseNumber<int>(TrimWhitespace(numbers[0]));
  const auto scale = numbers.size() > 1 ? ParseNumber<int>(TrimWhitespace(numbers[1])) : 0;
  if (!precision || !scale || *precision < 1 || *precision > kMaxDecimalDigits || *scale < 0 ||
      *scale > *precision) {
    return std::nullopt;
  }
  return MakeDecimalType(*precision, *scale);
}

// SQLite's type affinity rules are applied first, in their documented order.
Type ParseDeclaredType(const std::string& declared_type) {
  const auto contains_any = [&](auto... words) { return (declared_type.contains(words) || ...); };
  if (contains_any("INT")) return {kInt64};
  if (contains_any("CHAR", "CLOB", "TEXT")) return {kText};
  if (contains_any("BLOB", "BINARY")) return {kBlob};
  if (contains_any("REAL", "FLOA", "DOUB")) return {kDouble};
  if (contains_any("BOOL")) return {kBoolean};
  if (contains_any("DATETIME", "TIMESTAMP")) return {kTimestamp};
  if (declared_type == "DATE") return {kDate};
  if (declared_type == "TIME") return {kTime};
  if (declared_type == "JSON") return {kJson};
  if (contains_any("DEC", "NUM")) return ParseDecimalType(declared_type).value_or(Type{kDouble});
  return {};
}

bool IsTemporal(TypeId id) { return id == kDate || id == kTime || id == kTimestamp; }

// Returns true if `AppendPlainText` prints this time of day exactly as `time_text`.
bool IsCanonicalTime(std::string_view time_text) {
  return time_text.size() == 8 ||
         (time_text.size() > 9 && time_text.size() <= 15 && time_text.back() != '0');
}

// Prints the value as SQLite stores it, regardless of the column's current type.
template <bool kOmitZeroFraction>
void PrintStoredValue(const Column& column, size_t row, std::string& out) {
  const Type& type = column.type();
  if (type.id == kBoolean) return out.push_back(column.Get<bool>(row) ? '1' : '0');
  AppendPlainText(column, row, out);
  if (type.id == kDecimal && type.scale > 0) {
    while (out.ends_with('0')) out.pop_back();
    if (out.ends_with('.')) out.pop_back();
  }
  if (kOmitZeroFraction && type.id == kDouble && out.ends_with(".0")) out.resize(out.size() - 2);
}

}  // namespace

std::span<const ValueFormatter> GetStoredValuePrinters() {
  static constexpr std::array<ValueFormatter, 2> kPrinters = {PrintStoredValue<false>,
                                                              PrintStoredValue<true>};
  return kPrinters;
}

ColumnReader::ColumnReader(std::string_view declared_type, Field& field)
    : declared_type_(ParseDeclaredType(ToUpper(declared_type))),
      all_temporal_(IsTemporal(declared_type_.id)) {
  field.column = Column(declared_type_);
  field.formatter = PrintStoredValue<false>;
  if (declared_type_.id == kDecimal && declared_type_.scale <= 15) {
    decimal_unit_ = std::pow(10.0, declared_type_.scale);
    decimal_bound_ = std::pow(10.0, std::min<int>(declared_type_.precision, 15));
  }
}

size_t ColumnReader::Append(sqlite3_value* value, Field& field) {
  const int kind = sqlite3_value_type(value);
  if (kind == SQLITE_TEXT || kind == SQLITE_BLOB) {
    const void* data = kind == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    const std::string_view bytes(static_cast<const char*>(data), sqlite3_value_bytes(value));
    kind == SQLITE_TEXT ? AppendText(bytes, field) : AppendBlob(bytes, field);
    return bytes.size() + sizeof(size_t);
  }
  if (kind == SQLITE_INTEGER) {
    AppendInteger(sqlite3_value_int64(value), field);
  } else if (kind == SQLITE_FLOAT) {
    AppendReal(sqlite3_value_double(value), field);
  } else {
    field.column.AppendNull();
  }
  return sizeof(int64_t);
}

// Appends `value` if it is the nearest double to a value of the decimal column, such as 0.99.
bool ColumnReader::AppendScaled(double value, Column& column) const {
  const double scaled = value * decimal_unit_;
  if (std::abs(scaled) < decimal_bound_ - 1) [[likely]] {
    const auto unscaled = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
    if (static_cast<double>(unscaled) / decimal_unit_ != value) return false;
    column.AppendDecimal(unscaled);
    return true;
  }
  std::string text;
  AppendShortestFloat(value, text);
  return AppendParsed(column, text);
}

// Widens `field` for a number that its current type cannot represent.
void ColumnReader::WidenForNumber(bool is_real, Field& field) const {
  const TypeId id = field.column.type().id;
  if (has_text_ || has_blobs_) {
    if (id != kBlob) WidenField(field, {kText});
  } else if (!is_real && !has_reals_) {
    WidenField(field, {kInt64});
  } else {
    WidenField(field, {has_long_integers_ ? kNumeric : kDouble});
  }
}

void ColumnReader::AppendInteger(int64_t value, Field& field) {
  Column& column = field.column;
  const bool is_safe_integer = IsSafeInteger(value);
  has_long_integers_ |= !is_safe_integer;
  // A NUMERIC column without a precision becomes DOUBLE only after a real value is read.
  if (!has_integers_) [[unlikely]] {
    has_integers_ = true;
    field.formatter = PrintStoredValue<true>;
    if (column.type().id == kDouble && !has_reals_) WidenField(field, {kInt64});
  }
  const TypeId id = column.type().id;
  if (id == kInt64) return column.Append(value);
  if (id == kDouble && is_safe_integer) return column.Append(static_cast<double>(value));
  if (id == kBoolean && (value == 0 || value == 1)) return column.Append(value == 1);
  if (id == kDecimal && (is_safe_integer ? AppendScaled(static_cast<double>(value), column)
                                         : AppendParsed(column, std::to_string(value)))) {
    return;
  }
  WidenForNumber(false, field);
  if (column.type().id == kInt64) return column.Append(value);
  if (column.type().id == kDouble) return column.Append(static_cast<double>(value));
  column.AppendBytes(std::to_string(value));
}

void ColumnReader::AppendReal(double value, Field& field) {
  Column& column = field.column;
  has_reals_ = true;
  if (column.type().id == kDecimal && AppendScaled(value, column)) return;
  if (column.type().id != kDouble) WidenForNumber(true, field);
  if (column.type().id == kDouble) return column.Append(value);
  std::string text;
  AppendShortestFloat(value, text);
  column.AppendBytes(text);
}

// Records the temporal type of `text`. The value is stored as a date or time only if it prints back
// as the same text, because a later value may widen the column to text.
bool ColumnReader::AppendTemporal(std::string_view text, Column& column) {
  const TypeId id = column.type().id;
  if (declared_type_.id == kTime) {
    all_temporal_ = ParseTime(text).has_value();
    return id == kTime && IsCanonicalTime(text) && AppendParsed(column, text);
  }
  const auto datetime = ParseDateTime(text);
  all_temporal_ = datetime && IsDigit(text[0]) && text[4] == '-' && !text.starts_with("0000") &&
                  !text.ends_with("BC");
  if (!all_temporal_) return false;
  datetime_range_.Add(*datetime);
  if (!datetime->has_time) {
    if (id == kDate) column.Append(datetime->days);
    return id == kDate;
  }
  const bool is_canonical = id == kTimestamp && !datetime->has_zone && text[10] == ' ' &&
                            IsCanonicalTime(text.substr(11)) && !text.substr(11).starts_with("24");
  if (is_canonical) column.Append(*datetime->ToMicros());
  return is_canonical;
}

void ColumnReader::AppendText(std::string_view text, Field& field) {
  Column& column = field.column;
  has_text_ = true;
  if (all_temporal_ && AppendTemporal(text, column)) return;
  if (column.type().id == kJson && AppendParsed(column, text)) return;
  if (column.type().id == kBlob && (has_blobs_ || has_invalid_utf8_)) {
    return column.AppendBytes(text);
  }
  has_invalid_utf8_ = !IsUtf8(text);
  if (has_invalid_utf8_ || column.type().id != kText) [[unlikely]] {
    WidenField(field, {has_invalid_utf8_ ? kBlob : kText});
  }
  column.AppendBytes(text);
}

void ColumnReader::AppendBlob(std::string_view bytes, Field& field) {
  has_blobs_ = true;
  if (field.column.type().id != kBlob) WidenField(field, {kBlob});
  field.column.AppendBytes(bytes);
}

// Returns the temporal type of a column that is text only because of its date or time formats.
std::optional<Type> ColumnReader::InferTemporalType() const {
  if (!all_temporal_ || has_integers_ || has_reals_) return std::nullopt;
  if (declared_type_.id == kTime) return declared_type_;
  return datetime_range_.InferType().transform([](TypeId id) { return Type{id}; });
}

std::optional<std::string> ColumnReader::Finish(Field& field) const {
  const bool has_numbers = has_integers_ || has_reals_;
  if (field.column.type().id == kBlob) {
    if (!has_text_ && !has_numbers) return std::nullopt;
    return Format("Column \"{}\" holds {}, so all of it is kept as bytes.", field.name,
                  has_invalid_utf8_ ? "text that is not UTF-8" : "both blobs and other values");
  }
  if (field.column.type().id != kText || !has_text_) return std::nullopt;
  if (const auto type = InferTemporalType(); type && WidenField(field, *type)) return std::nullopt;
  if (has_numbers) {
    return Format("Column \"{}\" holds both numbers and text, so it is kept as text.", field.name);
  }
  if (declared_type_.id == kText || declared_type_.id == kNull || declared_type_.id == kBlob)
    return std::nullopt;
  return Format("Column \"{}\" holds values that {} cannot represent, so it is kept as text.",
                field.name, FormatTypeName(declared_type_));
}

}  // namespace penstock::connectors::sqlite
