#include "cron/schedule.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMaxFieldBytes = 200;

struct FieldSpec {
  std::string_view label;
  int min_value;
  int max_value;
  std::string_view names;  // Three letters for each value, starting at `min_value`.
};

constexpr FieldSpec kFieldSpecs[] = {{"minute", 0, 59},
                                     {"hour", 0, 23},
                                     {"day of the month", 1, 31},
                                     {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                                     {"day of the week", 0, 7, "sunmontuewedthufrisat"}};

constexpr std::pair<std::string_view, std::string_view> kShorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"}};

std::string_view ConsumeField(std::string_view& line) {
  line = TrimWhitespace(line);
  const std::string_view token = line.substr(0, line.find_first_of(" \t"));
  line = TrimWhitespace(line.substr(token.size()));
  return token;
}

std::optional<int> ParseFieldValue(std::string_view text, const FieldSpec& spec) {
  for (size_t offset = 0; offset < spec.names.size(); offset += 3) {
    if (EqualsIgnoringCase(text, spec.names.substr(offset, 3))) return spec.min_value + offset / 3;
  }
  const auto number = ParseNumber<int>(text);
  return number >= spec.min_value && number <= spec.max_value ? number : std::nullopt;
}

// Adds the values of `item` ("*", "5" or "1-5", with an optional step) to `values`. Returns its
// numeric form, or nullopt if it is invalid.
std::optional<std::string> AddRange(std::string_view item, const FieldSpec& spec,
                                    std::bitset<60>& values) {
  const size_t slash = item.find('/');
  const std::string_view range = item.substr(0, slash);
  const size_t dash = range.find('-');
  const bool has_step = slash != item.npos;
  const bool is_single_value = range != "*" && dash == range.npos;
  const auto step = has_step ? ParseNumber<int>(item.substr(slash + 1)) : 1;
  const auto first = range == "*" ? spec.min_value : ParseFieldValue(range.substr(0, dash), spec);
  auto last = range == "*"      ? spec.max_value
              : is_single_value ? first
                                : ParseFieldValue(range.substr(dash + 1), spec);
  if (spec.max_value == 7 && last == 0 && first > 0) last = 7;  // "fri-sun"
  if (!first || last < first || step < 1 || step > spec.max_value + 1 ||
      (is_single_value && has_step)) {
    return std::nullopt;
  }
  for (int value = *first; value <= *last; value += *step) values.set(value);
  const std::string text = range == "*"      ? "*"
                           : is_single_value ? Format("{}", *first)
                                             : Format("{}-{}", *first, *last);
  return has_step ? Format("{}/{}", text, *step) : text;
}

}  // namespace

Result<> Schedule::ParseField(int index, std::string_view token) {
  const FieldSpec& spec = kFieldSpecs[index];
  if (token.empty()) return MakeError(code::kInvalidInput, Format("the {} is missing", spec.label));
  Field& field = fields_[index];
  field.starts_with_star = token.starts_with('*');
  std::vector<std::string> ranges;
  for (const std::string& item : SplitString(token, ',')) {
    auto range = token.size() > kMaxFieldBytes ? std::nullopt : AddRange(item, spec, field.values);
    if (!range) {
      return MakeError(
          code::kInvalidInput,
          Format("`{}` is not a valid {}: use *, numbers from {} to {}, a-b, a,b or */step",
                 EscapeControlCharacters(TruncateUtf8(token, 40)), spec.label, spec.min_value,
                 spec.max_value));
    }
    ranges.push_back(*std::move(range));
  }
  text_ += (text_.empty() ? "" : " ") + JoinStrings(ranges, ",");
  return {};
}

Result<Schedule> Schedule::ParsePrefix(std::string_view& line) {
  Schedule schedule;
  if (TrimWhitespace(line).starts_with('@')) {
    const std::string_view token = ConsumeField(line);
    for (auto [shorthand, fields] : kShorthands) {
      if (token == shorthand) return ParsePrefix(fields);
    }
    if (token != "@reboot") {
      return MakeError(
          code::kInvalidInput,
          Format("`{}` is not one of @hourly, @daily, @weekly, @monthly, @yearly or @reboot",
                 EscapeControlCharacters(TruncateUtf8(token, 40))));
    }
    schedule.text_ = "@reboot";
    return schedule;
  }
  for (int index = 0; index < kFieldCount; ++index)
    TRY(schedule.ParseField(index, ConsumeField(line)));
  auto& weekdays = schedule.fields_[kWeekday].values;
  if (weekdays[7]) weekdays.set(0);
  return schedule;
}

// As in cron, if both day fields are restricted, a match in either one is sufficient.
bool Schedule::MatchesDay(const tm& day) const {
  const bool matches_date = fields_[kDay].values[day.tm_mday];
  const bool matches_weekday = fields_[kWeekday].values[day.tm_wday];
  const bool requires_both = fields_[kDay].starts_with_star || fields_[kWeekday].starts_with_star;
  return fields_[kMonth].values[day.tm_mon + 1] &&
         (requires_both ? matches_date && matches_weekday : matches_date || matches_weekday);
}

std::optional<time_t> Schedule::FindNextTime(time_t time) const {
  constexpr time_t kSearchRangeSeconds =
      time_t{41} * 366 * 86400;  // Covers 29 February on any weekday.
  if (IsReboot()) return std::nullopt;
  for (time_t next = time - time % 60 + 60; next < time + kSearchRangeSeconds;) {
    tm local{};
    localtime_r(&next, &local);
    const int minutes_to_next_hour = 60 - local.tm_min;
    if (!MatchesDay(local)) {
      // Stops one hour before midnight, in case daylight saving time starts on this day.
      next += 60 * minutes_to_next_hour + 3600 * std::max(0, 22 - local.tm_hour);
    } else if (!fields_[kHour].values[local.tm_hour]) {
      next += 60 * minutes_to_next_hour;
    } else if (!fields_[kMinute].values[local.tm_min]) {
      next += 60;
    } else {
      return next;
    }
  }
  return std::nullopt;
}

}  // namespace penstock
