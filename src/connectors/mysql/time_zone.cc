#include "connectors/mysql/time_zone.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::mysql {
namespace {

// The range of TIMESTAMP in seconds since 1970, minus one day at each end.
constexpr int64_t kFirstInstant = 86'400;
constexpr int64_t kLastInstant = INT32_MAX - 86'400;
// Each query divides intervals into this many steps. The first step, under 12 days, is shorter than
// any period of daylight saving time.
constexpr int64_t kStepCount = 100;
constexpr int64_t kFirstStepSeconds = 1'000'000;
constexpr const char* kDigitTable =
    "(SELECT 0 AS n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 "
    "UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)";

struct OffsetSample {
  int64_t instant = 0;
  int32_t offset = 0;
};

std::unexpected<Error> MakeUnknownZoneError(const std::string& name) {
  return MakeError(
      code::kInvalidSettings,
      Format("The server does not recognize the time_zone \"{}\".", EscapeControlCharacters(name)),
      {"Use an offset such as +09:00, or SYSTEM. A name such as Europe/Berlin needs the "
       "server's time zone tables, which mysql_tzinfo_to_sql loads."});
}

// Returns the offsets of `zone` at each of `starts` and at `kStepCount` steps after it, in order.
Result<std::vector<OffsetSample>> ReadSamples(Client& client, const std::string& zone,
                                              const std::vector<int64_t>& starts,
                                              int64_t step_seconds) {
  std::vector<std::string> selects;
  for (const int64_t start : starts) selects.push_back(Format("SELECT {} AS instant", start));
  const auto rows = TRY(client.ExecuteQuery(
      Format("SELECT instant, TIMESTAMPDIFF(SECOND, '1970-01-01', "
             "CONVERT_TZ(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL instant SECOND, '{0}', '{1}')) "
             "- instant "
             "FROM (SELECT starts.instant + steps.n * {2} AS instant FROM ({3}) starts, "
             "(SELECT a.n * 10 + b.n AS n FROM {4} a, {4} b UNION ALL SELECT {5}) steps) samples "
             "WHERE instant <= {6} ORDER BY instant LIMIT 1000000",
             kUtcZone, zone, step_seconds, JoinStrings(selects, " UNION ALL "), kDigitTable,
             kStepCount, kLastInstant)));
  std::vector<OffsetSample> samples;
  for (const TextRow& row : rows) {
    const auto instant = ParseNumber(row.front());
    const auto offset = ParseNumber<int32_t>(row.back());
    if (!instant || !offset) return MakeUnknownZoneError(zone);
    samples.push_back({*instant, *offset});
  }
  if (samples.empty()) return MakeUnknownZoneError(zone);
  return samples;
}

std::vector<int64_t> ListInitialStarts() {
  std::vector<int64_t> starts;
  for (int64_t start = kFirstInstant; start < kLastInstant;
       start += kFirstStepSeconds * kStepCount) {
    starts.push_back(start);
  }
  return starts;
}

}  // namespace

Result<TimeZone> TimeZone::Load(Client& client, const std::string& name) {
  if (name == kUtcZone || name == "UTC") return TimeZone{kUtcZone, 0};
  if (!IsAlphanumeric(name, "+-:/_")) return MakeUnknownZoneError(name);
  const bool is_offset = name.starts_with('+') || name.starts_with('-');
  const std::vector<int64_t> starts = is_offset ? std::vector{kFirstInstant} : ListInitialStarts();
  const auto samples = TRY(ReadSamples(client, name, starts, kFirstStepSeconds));
  const int32_t offset = samples.front().offset;
  if (std::ranges::count(samples, offset, &OffsetSample::offset) != std::ssize(samples))
    return TimeZone{name};
  return TimeZone{name, offset};
}

// Narrows each step in which the offset decreases, down to the second of the transition.
Result<> TimeZone::LoadRepeatedIntervals(Client& client) {
  if (repeated_intervals) return {};
  std::vector<RepeatedInterval> intervals;
  std::vector<int64_t> starts = ListInitialStarts();
  for (int64_t step = kFirstStepSeconds; step > 0 && !starts.empty(); step /= kStepCount) {
    const auto samples = TRY(ReadSamples(client, name, starts, step));
    starts.clear();
    intervals.clear();
    for (size_t index = 1; index < samples.size(); ++index) {
      const OffsetSample& before = samples[index - 1];
      const OffsetSample& after = samples[index];
      const int64_t decrease = int64_t{before.offset} - after.offset;
      if (decrease <= 0 || after.instant - before.instant != step) continue;
      starts.push_back(before.instant);
      intervals.push_back({after.instant - decrease, after.instant + decrease, before.offset});
    }
  }
  repeated_intervals = std::move(intervals);
  return {};
}

}  // namespace penstock::connectors::mysql
