#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/client.h"

namespace penstock::connectors::mysql {

inline constexpr const char* kUtcZone = "+00:00";

// A range of instants, in seconds since 1970, whose local times occur twice because the UTC offset
// decreases.
struct RepeatedInterval {
  int64_t begin = 0;
  int64_t end = 0;
  int32_t first_offset = 0;  // Seconds east of UTC in the first half of the interval.
};

// A session's time zone. The server sends each TIMESTAMP as a local time in it, with no offset.
struct TimeZone {
  // Loads the zone `name` from the server's rules. An unknown name fails with `invalid_settings`.
  static Result<TimeZone> Load(Client& client, const std::string& name);

  // Fills `repeated_intervals` from the server's rules, unless it is already filled.
  Result<> LoadRepeatedIntervals(Client& client);

  std::string name;  // A value of the server's time_zone variable.
  // Seconds east of UTC. Empty if the offset changes, so that a local time can be ambiguous.
  std::optional<int32_t> fixed_offset;
  std::optional<std::vector<RepeatedInterval>> repeated_intervals;  // Sorted by `begin`.
};

}  // namespace penstock::connectors::mysql
