#include "connectors/redis/stream.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::redis {
namespace {

constexpr uint64_t kPageEntries = 1000;

// Returns the id adjacent to `id` ("<milliseconds>-<sequence>"), or nullopt at the end of the id
// range. Exclusive range bounds would require Redis 6.2.
std::optional<std::string> GetAdjacentId(std::string_view id, bool is_reverse) {
  using Id = unsigned __int128;
  const size_t dash = id.find('-');
  const auto milliseconds = ParseNumber<uint64_t>(id.substr(0, dash));
  const auto sequence = ParseNumber<uint64_t>(id.substr(dash + 1));
  if (!milliseconds || !sequence) return std::nullopt;
  const Id current = Id{*milliseconds} << 64 | *sequence;
  if (current == (is_reverse ? Id{0} : ~Id{0})) return std::nullopt;
  const Id adjacent = is_reverse ? current - 1 : current + 1;
  return Format("{}-{}", static_cast<uint64_t>(adjacent >> 64), static_cast<uint64_t>(adjacent));
}

// Returns the COUNT argument of `command`, or UINT64_MAX if it has none.
Result<uint64_t> ParseEntryLimit(const Command& command) {
  if (command.size() == 4) return UINT64_MAX;
  const bool has_count = command.size() == 6 && EqualsIgnoringCase(command[4], "COUNT");
  if (const auto count = ParseNumber<uint64_t>(command.back()); has_count && count) return *count;
  return MakeError(
      code::kInvalidInput,
      Format("{} accepts only COUNT and a non-negative integer after its range.", command[0]),
      {"For example: XRANGE key - + COUNT 100"});
}

}  // namespace

Result<> ReadStreamRange(Client& client, Command command, const Visitor& visitor,
                         const Context& context) {
  uint64_t remaining_entries = TRY(ParseEntryLimit(command));
  command.resize(6);
  command[4] = "COUNT";
  bool should_continue = true;
  while (should_continue && remaining_entries > 0) {
    const uint64_t page_entries = std::min(remaining_entries, kPageEntries);
    command[5] = std::to_string(page_entries);
    std::string id;
    uint64_t entry_count = 0;
    TRY(client.Send({&command, 1}, context));
    // An entry is [id, [field, value, ...]].
    const Visitor visit_entries = [&](Value value) -> Result<bool> {
      const std::vector<int> path = client.GetValuePath();
      if (path.size() == 2) {
        id = value.value_or("");
        ++entry_count;
      } else if (path.size() == 3) {
        if (path.back() % 2 == 0) TRY(visitor(id));
        should_continue = TRY(visitor(value));
      }
      return should_continue;
    };
    TRY(client.Receive(visit_entries, context));
    const auto next_id = GetAdjacentId(id, command[0] == "XREVRANGE");
    if (entry_count != page_entries || !next_id) break;
    remaining_entries -= entry_count;
    command[2] = *next_id;
  }
  return {};
}

}  // namespace penstock::connectors::redis
