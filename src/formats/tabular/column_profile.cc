#include "formats/tabular/column_profile.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "columnar/number.h"

namespace penstock::tabular {
namespace {

// A column is text, and is no longer profiled, once words outnumber typed values by more than this.
constexpr int64_t kTextThresholdWordCount = 20;

// Numbers with more decimal places are measurements, whose products would overflow a DECIMAL.
constexpr int64_t kMaxPlainScale = 6;
constexpr int64_t kMaxPlainDigits = 15;
// DuckDB multiplies in 64 bits up to a precision of 18, where two amounts can overflow. At 38, it
// rounds a value of a larger scale that a UNION or a CASE puts in the same column.
constexpr int kPlainDecimalPrecision = 19;

bool IsShortInteger(std::string_view text) {
  return text.size() <= 15 && (text[0] != '0' || text.size() == 1) &&
         std::ranges::all_of(text, IsDigit);
}

// Returns the item count if `text` could be a list of three-digit numbers, such as "101,102", and
// otherwise 0.
size_t CountListItems(std::string_view text) {
  constexpr size_t kItemStride = 4;
  for (size_t index = 0; index < text.size(); ++index) {
    const size_t offset = index % kItemStride;
    if (IsDigit(text[index]) == (offset == 3) || (offset == 0 && text[index] == '0')) return 0;
  }
  return (text.size() + 1) / kItemStride;
}

// Returns whether `text`, a number with groups of three digits, is also an IPv4 address.
bool IsIpv4Address(std::string_view text) {
  const auto is_octet = [](const auto& group) {
    const std::string_view digits(group);
    return IsShortInteger(digits) && (digits.size() < 3 || digits <= "255");
  };
  return std::ranges::count(text, '.') == 3 &&
         std::ranges::all_of(std::views::split(text, '.'), is_octet);
}

// Records in `evidence` whether `text`, a number grouped by `group_mark`, could be a list or
// address.
void ObserveGroups(std::string_view text, char group_mark, int64_t line, ColumnEvidence& evidence) {
  evidence.first_grouped.SetIfEmpty(text, line);
  const size_t item_count = CountListItems(text);
  evidence.all_groups_are_items &= item_count > 0;
  evidence.max_item_count = std::max(evidence.max_item_count, item_count);
  evidence.has_zero_padded_group |= text.contains(std::string{group_mark, '0'});
  evidence.all_groups_are_ipv4 = evidence.all_groups_are_ipv4 && IsIpv4Address(text);
}

}  // namespace

void Example::SetIfEmpty(std::string_view value, int64_t value_line) {
  if (!text.empty()) return;
  text = QuoteForMessage(value);
  line = value_line;
}

std::string Example::FormatWithLocation(std::string_view line_label,
                                        std::string_view file_name) const {
  return file_name.empty() ? text : Format("{} in {} {} of {}", text, line_label, line, file_name);
}

void NumberStats::AddNumber(const LocalizedNumber& number) {
  const bool is_integer = !number.has_mark && !number.has_exponent;
  all_integers &= is_integer;
  has_mark |= number.has_mark;
  has_exponent |= number.has_exponent;
  has_groups |= number.group_mark != 0;
  has_comma_groups |= number.group_mark == ',';
  has_point_or_space_groups |= number.group_mark == '.' || number.group_mark == ' ';
  const DecimalLiteral literal = *DecimalLiteral::Parse(number.normalized);
  has_negative_fraction |= literal.is_negative && number.has_mark;
  integer_digits = std::max(integer_digits, literal.CountIntegerDigits());
  scale = std::max(scale, literal.GetScale());
  literal_scale = std::max(literal_scale, literal.literal_scale);
  if (number.has_mark) min_literal_scale = std::min(min_literal_scale, literal.literal_scale);
  if (number.has_mark && number.normalized.ends_with('0')) {
    max_zero_padded_scale = std::max(max_zero_padded_scale, literal.literal_scale);
  }
  if (number.normalized.size() <= 15 && !number.has_exponent) return;
  fits_bigint = fits_bigint && is_integer && ParseNumber(number.normalized);
  round_trips_as_double = round_trips_as_double && RoundTripsThroughDouble(number.normalized);
  parses_as_double = parses_as_double && (round_trips_as_double ||
                                          (!is_integer && ParseExactDouble(number.normalized)));
}

void NumberStats::Merge(const NumberStats& other) {
  for (const auto field :
       {&NumberStats::integer_digits, &NumberStats::scale, &NumberStats::literal_scale}) {
    this->*field = std::max(this->*field, other.*field);
  }
  for (const auto field :
       {&NumberStats::has_mark, &NumberStats::has_exponent, &NumberStats::has_negative_fraction,
        &NumberStats::has_groups, &NumberStats::has_non_finite, &NumberStats::has_comma_groups,
        &NumberStats::has_point_or_space_groups}) {
    this->*field |= other.*field;
  }
  for (const auto field : {&NumberStats::all_integers, &NumberStats::fits_bigint,
                           &NumberStats::round_trips_as_double, &NumberStats::parses_as_double}) {
    this->*field &= other.*field;
  }
}

bool NumberStats::HasIrregularScale() const {
  return min_literal_scale < max_zero_padded_scale && !has_negative_fraction && !has_groups;
}

Type NumberStats::ResolveType() const {
  const bool fits_decimal = !has_non_finite && integer_digits + scale <= kMaxDecimalDigits;
  if (all_integers && fits_decimal) return {fits_bigint ? TypeId::kInt64 : TypeId::kInt128};
  const bool is_plain = fits_decimal && !has_exponent && scale <= kMaxPlainScale;
  if (is_plain && integer_digits + scale <= kMaxPlainDigits) {
    const int64_t max_scale = std::min(kMaxPlainScale, kPlainDecimalPrecision - integer_digits);
    return MakeDecimalType(kPlainDecimalPrecision,
                           static_cast<int>(std::min(literal_scale, max_scale)));
  }
  if (round_trips_as_double && !is_plain) return {TypeId::kDouble};
  if (fits_decimal) return MakeDecimalType(kMaxDecimalDigits, static_cast<int>(scale));
  // Some programs print a double with more digits than are needed to identify it.
  return {parses_as_double ? TypeId::kDouble : TypeId::kText};
}

ColumnProfile::ColumnProfile(const Options& options)
    : options_(&options), possible_types_(kAnyType) {
  if (options.decimal_mark != 0) {
    possible_types_ &= ~(options.decimal_mark == '.' ? kCommaNumber : kPointNumber);
  }
  if (options.time_formats.empty()) possible_types_ &= ~kFormattedDate;
  // A date format also determines the day and month order of timestamps.
  for (const std::string& format : options.time_formats) {
    const size_t day = std::min(format.find("%d"), format.find("%-d"));
    const size_t month = std::min(format.find("%m"), format.find("%-m"));
    if (format.starts_with("%Y") || std::max(day, month) == std::string::npos) continue;
    possible_types_ &= ~(day < month ? kMonthFirst : kDayFirst);
    break;
  }
  evidence_.candidate_types = possible_types_;
}

unsigned ColumnProfile::MatchNumberTypes(std::string_view text, CellKind kind,
                                         unsigned allowed_types, int64_t line) {
  if (const std::string_view digits = text.substr(text.size() > 1 && text[0] == '-' ? 1 : 0);
      IsShortInteger(digits)) {
    for (NumberStats& number_stats : evidence_.number_stats) {
      number_stats.integer_digits = std::max(number_stats.integer_digits, std::ssize(digits));
      if (digits[0] != '0') number_stats.min_literal_scale = 0;
    }
    evidence_.has_number = true;
    if (digits != "0") {
      evidence_.max_integer_length = std::max(evidence_.max_integer_length, std::ssize(digits));
    }
    return allowed_types;
  }
  if (!IsDigit(text.back()) && IsNonFinite(text)) {
    for (NumberStats& number_stats : evidence_.number_stats) number_stats.has_non_finite = true;
    evidence_.has_number |= kind == CellKind::kNumber;
    return allowed_types;
  }
  unsigned candidate_types = 0;
  bool has_mark = false;
  for (const unsigned index : {0, 1}) {
    if ((allowed_types & (1U << index)) == 0) continue;
    const auto number =
        kind == CellKind::kNumber
            ? LocalizedNumber{text, text.contains('.'), text.contains('e') || text.contains('E')}
            : ParseLocalizedNumber(text, index == 0 ? '.' : ',', scratch_);
    if (!number) continue;
    evidence_.number_stats[index].AddNumber(*number);
    if (number->group_mark != 0 && !evidence_.has_zero_padded_group) {
      ObserveGroups(text, number->group_mark, line, evidence_);
    }
    candidate_types |= 1U << index;
    has_mark |= number->has_mark;
    evidence_.has_number = true;
  }
  if (candidate_types == kAnyNumber && has_mark && kind != CellKind::kNumber) {
    evidence_.first_ambiguous.SetIfEmpty(text, line);
    evidence_.has_comma |= text.contains(',');
  }
  return candidate_types;
}

unsigned ColumnProfile::MatchDateTypes(std::string_view text, unsigned allowed_types,
                                       int64_t line) {
  const auto day_first = ParseLocalizedDateTime(text, DateOrder::kDayFirst);
  const bool starts_with_year = day_first && std::ranges::all_of(text.substr(0, 4), IsDigit);
  const auto month_first =
      starts_with_year ? day_first : ParseLocalizedDateTime(text, DateOrder::kMonthFirst);
  if (!day_first && !month_first) return 0;
  date_time_range_.Add(day_first ? *day_first : *month_first);
  if (day_first && month_first && day_first->days != month_first->days) {
    evidence_.first_ambiguous.SetIfEmpty(text, line);
  }
  return allowed_types & ((day_first ? kDayFirst : 0U) | (month_first ? kMonthFirst : 0U) |
                          (starts_with_year ? kFormattedDate : 0U) | kShortYearDate);
}

unsigned ColumnProfile::MatchTypes(std::string_view text, CellKind kind, unsigned allowed_types,
                                   int64_t line) {
  if (kind == CellKind::kText) return 0;
  if (kind == CellKind::kBoolean) return allowed_types & kBooleanValue;
  if (kind == CellKind::kInterval) return allowed_types & kDuration;
  unsigned candidate_types = 0;
  if ((allowed_types & kFormattedDate) != 0 && kind != CellKind::kNumber) {
    if (const auto date_time = ParseLocalizedDateTime(text, options_->time_formats)) {
      date_time_range_.Add(*date_time);
      candidate_types = kFormattedDate;
    }
  }
  if ((allowed_types & kAnyNumber) != 0 && kind != CellKind::kString) {
    candidate_types |= MatchNumberTypes(text, kind, allowed_types & kAnyNumber, line);
  }
  if (kind == CellKind::kNumber || (candidate_types & kAnyNumber) != 0) return candidate_types;
  if ((allowed_types & (kAnyOrder | kFormattedDate | kShortYearDate)) != 0) {
    candidate_types |= MatchDateTypes(text, allowed_types, line);
  }
  if (candidate_types != 0) return candidate_types;
  if ((allowed_types & kShortYearDate) != 0 && HasShortYear(text)) return kShortYearDate;
  // In a column with a duration such as 25:30, a time of day is also parsed as a duration.
  const unsigned time_types = allowed_types & (kTimeOfDay | kDuration);
  if (time_types != 0 && ParseLocalizedTime(text)) return time_types;
  if ((allowed_types & kQuantity) != 0 && kind != CellKind::kString) {
    const std::string_view unit = ExtractUnit(text);
    if (evidence_.unit.empty()) evidence_.unit = unit;
    if (!unit.empty() && unit == evidence_.unit) return kQuantity;
  }
  const bool is_boolean = EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false");
  return is_boolean && kind == CellKind::kUntyped ? allowed_types & kBooleanValue : 0;
}

bool ColumnProfile::IsKnownText() const {
  return evidence_.has_code ||
         evidence_.word_count > evidence_.typed_count + kTextThresholdWordCount;
}

void ColumnProfile::ObserveCell(const Cell& cell, int64_t line) {
  if (cell.kind == CellKind::kEmpty || IsKnownText()) return;
  const std::string_view text = TrimWhitespace(cell.text);
  if (text.empty()) {
    // In JSON, an empty string is distinct from null.
    if (cell.kind == CellKind::kString) evidence_.candidate_types = 0;
    return;
  }
  if (evidence_.empty()) evidence_.first_value.SetIfEmpty(text, line);
  evidence_.has_native_number |= cell.kind != CellKind::kTextInput;
  evidence_.candidate_types &= evidence_.candidate_types == 0
                                   ? 0
                                   : MatchTypes(text, cell.kind, evidence_.candidate_types, line);
  if (evidence_.candidate_types != 0) {
    ++evidence_.typed_count;
    return;
  }
  evidence_.first_mismatch.SetIfEmpty(text, line);
  evidence_.has_code = IsCode(text);
  ++(MatchTypes(text, cell.kind, possible_types_, line) != 0 ? evidence_.typed_count
                                                             : evidence_.word_count);
}

ColumnEvidence ColumnProfile::ExtractEvidence() {
  return std::exchange(evidence_, {.candidate_types = possible_types_});
}

}  // namespace penstock::tabular
