#include "connectors/snowflake/arrow_rows.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "base/format.h"
#include "base/module.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/json_text.h"
#include "columnar/number.h"
#include "connectors/snowflake/account.h"
#include "connectors/snowflake/arrow_stream.h"
#include "connectors/snowflake/types.h"

namespace penstock::connectors::snowflake {
namespace {

using Encoding = ArrowArrayView::Encoding;
using enum LogicalType;

constexpr int kNanosecondScale = 9;
constexpr size_t kMaxErrorDetailBytes = 300;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

bool FitsDigits(Int128 value, int digit_count) {
  return value > -kPowersOfTen[digit_count] && value < kPowersOfTen[digit_count];
}

template <class T>
T LoadValue(const char* buffer, size_t index) {
  T value;
  std::memcpy(&value, buffer + index * sizeof value, sizeof value);
  return value;
}

bool LoadBit(const char* bitmap, size_t index) {
  return ((bitmap[index / 8] >> (index % 8)) & 1) != 0;
}

bool IsNullAt(const ArrowArrayView& array, size_t row) {
  return array.validity && !LoadBit(array.validity, row);
}

Int128 LoadInteger(const ArrowArrayView& array, size_t row) {
  switch (array.width) {
    case 1:
      return LoadValue<int8_t>(array.values, row);
    case 2:
      return LoadValue<int16_t>(array.values, row);
    case 4:
      return LoadValue<int32_t>(array.values, row);
    case 8:
      return LoadValue<int64_t>(array.values, row);
    default:
      return LoadValue<Int128>(array.values, row);
  }
}

// Returns the index range of a value's bytes, or of a list's or map's elements in the child array.
std::pair<size_t, size_t> LoadRange(const ArrowArrayView& array, size_t row) {
  if (array.encoding == Encoding::kFixedSizeList) {
    return {row * array.width, (row + 1) * array.width};
  }
  return {LoadValue<int32_t>(array.offsets, row), LoadValue<int32_t>(array.offsets, row + 1)};
}

std::string_view LoadBytes(const ArrowArrayView& array, size_t row) {
  const auto [begin, end] = LoadRange(array, row);
  return begin == end ? "" : std::string_view(array.values + begin, end - begin);
}

// Returns the child of the struct `array` with this `name` and `encoding`, or null if there is
// none.
const ArrowArrayView* FindChild(const ArrowArrayView& array, std::string_view name,
                                Encoding encoding) {
  if (array.encoding != Encoding::kStruct) return nullptr;
  const auto child = std::ranges::find(array.children, name, &ArrowArrayView::name);
  return child != array.children.end() && child->encoding == encoding ? &*child : nullptr;
}

// Reads the values of one array of one record batch. Snowflake chooses the encoding for each chunk
// separately, such as the narrowest integer that holds the chunk's values.
class ArrayDecoder {
 public:
  ArrayDecoder(LogicalType type, const ArrowArrayView& array)
      : type_(type), array_(array), values_(&array), wire_type_(GetWireType(type)) {
    is_valid_ = ResolveEncoding();
  }

  // Returns true if Snowflake uses the array's encoding for the type. No other method may be called
  // if it is false.
  bool IsValid() const { return is_valid_; }

  // A struct's NULL may be marked in the struct or only in its children.
  bool IsNull(size_t row) const { return IsNullAt(array_, row) || IsNullAt(*values_, row); }

  // Returns false and appends nothing if the value must be converted through `FormatValue`.
  bool AppendDirectly(size_t row, Column& column) const {
    const Type& column_type = column.type();
    switch (column_type.id) {
      case TypeId::kInt64:
      case TypeId::kInt32:
        return type_ == kFixed && scale_ == 0 && TryAppendInteger(column, LoadInteger(array_, row));
      case TypeId::kDecimal: {
        const Int128 unscaled = LoadInteger(array_, row);
        if (scale_ != column_type.scale || !FitsDigits(unscaled, column_type.precision))
          return false;
        column.AppendDecimal(unscaled);
        return true;
      }
      case TypeId::kDouble:
        column.Append(array_.width == sizeof(float) ? LoadValue<float>(array_.values, row)
                                                    : LoadValue<double>(array_.values, row));
        return true;
      case TypeId::kFloat:
        if (type_ != kReal || array_.width != sizeof(float)) return false;
        column.Append(LoadValue<float>(array_.values, row));
        return true;
      case TypeId::kBoolean:
        column.Append(LoadBit(array_.values, row));
        return true;
      case TypeId::kBlob:
        column.AppendBytes(LoadBytes(array_, row));
        return true;
      case TypeId::kDate: {
        const Int128 days = LoadInteger(array_, row);
        if (!FitsDigits(days, 9)) return false;
        column.Append(static_cast<int32_t>(days));
        return true;
      }
      case TypeId::kTime:
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
      case TypeId::kTimestampNs:
        return AppendTicks(LoadNanos(row), column);
      case TypeId::kList:
        return AppendVector(row, column);
      default:
        return false;
    }
  }

  // Returns the value's text as in a JSON result, except that a float keeps all of its digits. The
  // view points into the array or `buffer`. Returns nullopt if the value is malformed.
  std::optional<std::string_view> FormatValue(size_t row, std::string& buffer) const {
    if (array_.encoding == Encoding::kString) return LoadBytes(array_, row);
    buffer.clear();
    if (!AppendText(row, buffer)) return std::nullopt;
    return buffer;
  }

 private:
  bool ResolveScale(int max_scale) {
    scale_ = ParseNumber<int>(array_.scale).value_or(-1);
    return scale_ >= 0 && scale_ <= max_scale;
  }

  // A time is an integer in units of 10^-scale seconds, or a struct whose `epoch` is in that unit.
  // If the struct has a `fraction` of nanoseconds, `epoch` is in seconds.
  bool ResolveTimeEncoding() {
    if (array_.encoding == Encoding::kStruct && type_ != kTime) {
      const ArrowArrayView* epoch = FindChild(array_, "epoch", Encoding::kInteger);
      fraction_ = FindChild(array_, "fraction", Encoding::kInteger);
      const bool has_offset = FindChild(array_, "timezone", Encoding::kInteger) != nullptr;
      const size_t known_count = 1 + (fraction_ ? 1 : 0) + (has_offset ? 1 : 0);
      if (!epoch || known_count == 1 || known_count != array_.children.size()) return false;
      values_ = epoch;
    }
    if (values_->encoding != Encoding::kInteger || values_->width > sizeof(int64_t)) return false;
    return fraction_ ? fraction_->width <= sizeof(int64_t) : ResolveScale(kNanosecondScale);
  }

  bool ResolveChildren() {
    const ArrowArrayView& parent =
        array_.encoding == Encoding::kMap ? array_.children.front() : array_;
    children_.reserve(parent.children.size());
    for (const ArrowArrayView& child : parent.children) {
      // A vector's elements need no metadata: they are 32-bit floats or integers.
      const LogicalType element_type = child.encoding == Encoding::kFloat ? kReal : kFixed;
      const LogicalType type =
          type_ == kVector ? element_type : ParseLogicalType(child.logical_type);
      ArrayDecoder& decoder = children_.emplace_back(type, child);
      if (type_ == kVector && child.encoding == Encoding::kInteger) {
        decoder.scale_ = 0;
      } else if (!decoder.IsValid()) {
        return false;
      }
    }
    return true;
  }

  bool ResolveEncoding() {
    const Encoding encoding = array_.encoding;
    switch (type_) {
      case kText:
        return encoding == Encoding::kString;
      case kFixed:
        return encoding == Encoding::kInteger && ResolveScale(kMaxDecimalDigits);
      case kReal:
        return encoding == Encoding::kFloat;
      case kDecfloat:
        exponent_ = FindChild(array_, "exponent", Encoding::kInteger);
        values_ = FindChild(array_, "significand", Encoding::kBinary);
        return exponent_ && values_;
      case kBoolean:
        return encoding == Encoding::kBoolean;
      case kBinary:
        return encoding == Encoding::kBinary;
      case kDate:
      case kYearMonthInterval:
      case kDayTimeInterval:
        return encoding == Encoding::kInteger;
      case kTime:
      case kTimestamp:
      case kInstant:
        return ResolveTimeEncoding();
      case kJson:
        return encoding == Encoding::kString || (!array_.children.empty() && ResolveChildren());
      case kVector:
        return encoding == Encoding::kFixedSizeList && ResolveChildren();
    }
    return false;
  }

  Int128 LoadNanos(size_t row) const {
    const Int128 ticks = LoadInteger(*values_, row);
    return fraction_ ? ticks * kNanosPerSecond + LoadInteger(*fraction_, row)
                     : ticks * kPowersOfTen[kNanosecondScale - scale_];
  }

  static bool AppendTicks(Int128 nanos, Column& column) {
    const TypeId id = column.type().id;
    const int nanos_per_tick = id == TypeId::kTimestampNs ? 1 : 1000;
    const Int128 ticks = nanos / nanos_per_tick;
    // The bounds are conservative: the text path decides the values near each type's limits.
    const int64_t limit = (id == TypeId::kTimestampNs ? 9 : 1) * 1'000'000'000'000'000'000;
    const bool is_in_range =
        id == TypeId::kTime ? ticks >= 0 && ticks < kMicrosPerDay : ticks > -limit && ticks < limit;
    if (!is_in_range || ticks * nanos_per_tick != nanos) return false;
    column.Append(static_cast<int64_t>(ticks));
    return true;
  }

  bool AppendVector(size_t row, Column& column) const {
    const auto [begin, end] = LoadRange(array_, row);
    for (size_t index = begin; index < end; ++index) {
      if (children_.front().IsNull(index)) {
        column.child().AppendNull();
      } else if (!children_.front().AppendDirectly(index, column.child())) {
        column.Truncate(column.size());
        return false;
      }
    }
    column.FinishNestedValue();
    return true;
  }

  // The significand is a big-endian two's complement integer of at most 16 bytes.
  bool AppendDecfloat(size_t row, std::string& out) const {
    const std::string_view bytes = LoadBytes(*values_, row);
    if (bytes.size() > sizeof(Int128)) return false;
    const bool is_negative = !bytes.empty() && (bytes.front() & 0x80) != 0;
    auto bits = static_cast<unsigned __int128>(is_negative ? -1 : 0);
    for (const char byte : bytes) bits = bits << 8 | static_cast<unsigned char>(byte);
    const Int128 exponent = LoadInteger(*exponent_, row);
    if (exponent <= 0 && exponent >= -kMaxDecimalDigits) {
      AppendScaledDecimal(static_cast<Int128>(bits), static_cast<int>(-exponent), out);
    } else {
      AppendInteger(static_cast<Int128>(bits), out);
      out += 'e';
      AppendInteger(exponent, out);
    }
    return true;
  }

  bool AppendText(size_t row, std::string& out) const {
    switch (type_) {
      case kFixed:
      case kDate:
      case kYearMonthInterval:
      case kDayTimeInterval:
        AppendScaledDecimal(LoadInteger(array_, row), scale_, out);
        return true;
      case kReal:
        array_.width == sizeof(float)
            ? AppendShortestFloat(LoadValue<float>(array_.values, row), out)
            : AppendShortestFloat(LoadValue<double>(array_.values, row), out);
        return true;
      case kDecfloat:
        return AppendDecfloat(row, out);
      case kBoolean:
        out += LoadBit(array_.values, row) ? "true" : "false";
        return true;
      case kBinary:
        out += ToUpper(EncodeHex(LoadBytes(array_, row)));
        return true;
      case kTime:
      case kTimestamp:
      case kInstant:
        AppendScaledDecimal(LoadNanos(row), kNanosecondScale, out);
        return true;
      default:
        return AppendContainer(row, out);
    }
  }

  // Appends a value of a structured type as JSON, which is how Snowflake sends one by default.
  bool AppendContainer(size_t row, std::string& out) const {
    const bool is_struct = array_.encoding == Encoding::kStruct;
    const bool is_map = array_.encoding == Encoding::kMap;
    const auto [begin, end] =
        is_struct ? std::pair<size_t, size_t>(0, children_.size()) : LoadRange(array_, row);
    out += is_struct || is_map ? '{' : '[';
    for (size_t index = begin; index < end; ++index) {
      if (index > begin) out += ',';
      if (is_struct || is_map) {
        std::string buffer;
        const auto key = is_struct ? std::optional<std::string_view>(array_.children[index].name)
                                   : children_.front().FormatValue(index, buffer);
        if (!key || !IsUtf8(*key)) return false;
        AppendJsonString(out, *key);
        out += ':';
      }
      const bool is_appended = is_struct ? children_[index].AppendJson(row, out)
                                         : children_.back().AppendJson(index, out);
      if (!is_appended || out.size() > kMaxChunkBytes) return false;
    }
    out += is_struct || is_map ? '}' : ']';
    return true;
  }

  bool AppendJson(size_t row, std::string& out) const {
    if (IsNull(row)) {
      out += "null";
      return true;
    }
    if (array_.encoding == Encoding::kString) {
      const std::string_view text = LoadBytes(array_, row);
      type_ == kJson&& IsJsonText(text) ? void(out += text) : AppendJsonString(out, text);
      return true;
    }
    if (!wire_type_.decoder) return AppendText(row, out);
    std::string raw;
    std::string formatted;
    if (!AppendText(row, raw) || (type_ != kBinary && !wire_type_.decoder(raw, formatted)))
      return false;
    AppendJsonString(out, type_ == kBinary ? raw : formatted);
    return true;
  }

  LogicalType type_;
  const ArrowArrayView& array_;
  const ArrowArrayView* values_;  // `array_`, a timestamp's epoch or a DECFLOAT's significand.
  const ArrowArrayView* fraction_ = nullptr;
  const ArrowArrayView* exponent_ = nullptr;
  http_client::WireType wire_type_;
  int scale_ = 0;
  std::vector<ArrayDecoder> children_;
  bool is_valid_ = false;
};

Result<std::vector<ArrayDecoder>> CreateDecoders(std::span<const ArrowArrayView> arrays,
                                                 const Json& row_type) {
  if (arrays.size() != row_type.size()) {
    return http_client::MakeBadReplyError(
        kServiceName, Format("sent a chunk of {} columns for a result of {} columns", arrays.size(),
                             row_type.size()));
  }
  std::vector<ArrayDecoder> decoders;
  decoders.reserve(arrays.size());
  for (const auto& [array, column] : std::views::zip(arrays, row_type)) {
    const std::string type = GetString(column, "type");
    if (decoders.emplace_back(ParseLogicalType(type), array).IsValid()) continue;
    return MakeError(http_client::kBadReply,
                     Format("Snowflake sent the column \"{}\", of type {}, in an unsupported Arrow "
                            "encoding: {}.",
                            GetString(column, "name"), ToUpper(type),
                            TruncateUtf8(array.arrow_type, kMaxErrorDetailBytes)),
                     {"Cast the column to another type in the query."});
  }
  return decoders;
}

Result<> AddRecordBatch(std::span<const ArrowArrayView> arrays, size_t row_count,
                        const Json& row_type, http_client::RowWriter& writer) {
  const std::vector<ArrayDecoder> decoders = TRY(CreateDecoders(arrays, row_type));
  std::string buffer;
  for (size_t row = 0; row < row_count && !writer.is_full(); ++row) {
    for (size_t index = 0; index < decoders.size(); ++index) {
      const ArrayDecoder& decoder = decoders[index];
      Column& column = writer.GetColumn(index);
      if (decoder.IsNull(row)) {
        column.AppendNull();
      } else if (!decoder.AppendDirectly(row, column)) {
        const std::optional<std::string_view> text = decoder.FormatValue(row, buffer);
        if (!text) {
          return http_client::MakeBadReplyError(
              kServiceName, Format("sent a malformed value for \"{}\" in row {}",
                                   GetString(row_type[index], "name"), writer.row_count() + 1));
        }
        TRY(writer.AddCell(http_client::Node(http_client::Node::Kind::kString, *text), index));
      }
    }
    TRY(writer.EndRow());
  }
  return {};
}

}  // namespace

Result<> AddArrowRows(std::string_view stream, const Json& row_type,
                      http_client::RowWriter& writer) {
  if (stream.empty()) return {};
  const auto read_stream = reinterpret_cast<decltype(&PenstockReadArrowStream)>(
      TRY(LoadModuleSymbol("snowflake", "PenstockReadArrowStream")));
  const auto visit = [&](std::span<const ArrowArrayView> arrays, size_t row_count) -> Result<bool> {
    TRY(AddRecordBatch(arrays, row_count, row_type, writer));
    return !writer.is_full();
  };
  Result<> outcome;
  std::string parse_error;
  read_stream(stream, kMaxChunkBytes, visit, outcome, parse_error);
  if (parse_error.empty()) return outcome;
  return http_client::MakeBadReplyError(kServiceName,
                                        Format("sent a malformed Arrow stream ({})",
                                               TruncateUtf8(parse_error, kMaxErrorDetailBytes)));
}

}  // namespace penstock::connectors::snowflake
