#pragma once

#include <bitset>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace penstock {

// The time specification of a cron job.
class Schedule {
 public:
  // Parses five fields, or a shorthand such as @daily, and removes them from the start of `line`.
  static Result<Schedule> ParsePrefix(std::string_view& line);

  // The text is generated from the parsed values, so it contains no other bytes of the input.
  const std::string& text() const { return text_; }
  bool IsReboot() const { return text_ == "@reboot"; }

  // Returns the first match after `time` in the host's time zone, or nullopt for @reboot and for a
  // schedule that matches no date.
  std::optional<time_t> FindNextTime(time_t time) const;

 private:
  struct Field {
    std::bitset<60> values;
    bool starts_with_star = false;
  };
  enum FieldIndex { kMinute, kHour, kDay, kMonth, kWeekday, kFieldCount };

  Result<> ParseField(int index, std::string_view token);
  bool MatchesDay(const tm& day) const;

  Field fields_[kFieldCount];
  std::string text_;
};

}  // namespace penstock
