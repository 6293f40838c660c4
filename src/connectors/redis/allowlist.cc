#include "connectors/redis/allowlist.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::redis {
namespace {

using enum Layout;

// With a negative count, the server returns that many elements, with repeats, in one blocking call.
constexpr int64_t kMaxRandomCount = 100'000;

// A user's command is sent only if it is in this list.
const std::vector<CommandSpec>& GetAllowlist() {
  static const std::vector<CommandSpec> kSpecs = {
      // Keys and the server
      {"SCAN", "0 [MATCH pattern]", 1, {"key"}, kScan},
      {"TYPE", "key", 1, {"key", "type"}, kKeyed},
      {"TTL", "key", 1, {"key", "ttl"}, kKeyed},
      {"PTTL", "key", 1, {"key", "pttl"}, kKeyed},
      {"EXPIRETIME", "key", 1, {"key", "expire_time"}, kKeyed},
      {"PEXPIRETIME", "key", 1, {"key", "pexpire_time"}, kKeyed},
      {"EXISTS", "key ...", 1, {"count"}},
      {"RANDOMKEY", "", 0, {"key"}},
      {"OBJECT ENCODING", "key", 2, {"key", "encoding"}, kPerArgument, 2},
      {"OBJECT IDLETIME", "key", 2, {"key", "idle_seconds"}, kPerArgument, 2},
      {"OBJECT FREQ", "key", 2, {"key", "frequency"}, kPerArgument, 2},
      {"MEMORY USAGE", "key", 2, {"key", "bytes"}, kPerArgument, 2},
      {"DBSIZE", "", 0, {"count"}},
      {"INFO", "[section]", 0, {"section", "name", "value"}, kInfo},
      // Strings and bitmaps
      {"GET", "key", 1, {"key", "value"}, kKeyed},
      {"MGET", "key ...", 1, {"key", "value"}, kPerArgument, 1},
      {"GETRANGE", "key start end", 3, {"key", "value"}, kKeyed},
      {"STRLEN", "key", 1, {"key", "length"}, kKeyed},
      {"GETBIT", "key offset", 2, {"key", "bit"}, kKeyed},
      {"BITCOUNT", "key [start end]", 1, {"key", "count"}, kKeyed},
      {"BITPOS", "key bit [start [end]]", 2, {"key", "position"}, kKeyed},
      // Hashes
      {"HGET", "key field", 2, {"key", "field", "value"}, kKeyedPerArgument, 2},
      {"HMGET", "key field ...", 2, {"key", "field", "value"}, kKeyedPerArgument, 2},
      {"HGETALL", "key", 1, {"field", "value"}, kScan},
      {"HKEYS", "key", 1, {"field"}, kScan},
      {"HVALS", "key", 1, {"value"}, kScan},
      {"HSCAN", "key 0 [MATCH pattern]", 2, {"field", "value"}, kScan},
      {"HLEN", "key", 1, {"key", "length"}, kKeyed},
      {"HEXISTS", "key field", 2, {"key", "field", "found"}, kKeyedPerArgument, 2},
      {"HSTRLEN", "key field", 2, {"key", "field", "length"}, kKeyedPerArgument, 2},
      {"HTTL", "key FIELDS count field ...", 4, {"key", "field", "ttl"}, kKeyedPerArgument, 4},
      {"HPTTL", "key FIELDS count field ...", 4, {"key", "field", "pttl"}, kKeyedPerArgument, 4},
      {"HRANDFIELD", "key [count [WITHVALUES]]", 1, {"field"}},
      // Lists
      {"LRANGE", "key start stop", 3, {"position", "value"}, kIndexed},
      {"LINDEX", "key index", 2, {"key", "value"}, kKeyed},
      {"LLEN", "key", 1, {"key", "length"}, kKeyed},
      {"LPOS", "key element [COUNT count]", 2, {"key", "position"}, kKeyed},
      // Sets
      {"SMEMBERS", "key", 1, {"member"}, kScan},
      {"SSCAN", "key 0 [MATCH pattern]", 2, {"member"}, kScan},
      {"SCARD", "key", 1, {"key", "count"}, kKeyed},
      {"SISMEMBER", "key member", 2, {"key", "member", "found"}, kKeyedPerArgument, 2},
      {"SMISMEMBER", "key member ...", 2, {"key", "member", "found"}, kKeyedPerArgument, 2},
      {"SRANDMEMBER", "key [count]", 1, {"member"}},
      {"SINTER", "key ...", 1, {"member"}},
      {"SUNION", "key ...", 1, {"member"}},
      {"SDIFF", "key ...", 1, {"member"}},
      {"SINTERCARD", "numkeys key ...", 2, {"count"}},
      // Sorted sets
      {"ZRANGE", "key start stop [WITHSCORES]", 3, {"member"}},
      {"ZREVRANGE", "key start stop [WITHSCORES]", 3, {"member"}},
      {"ZRANGEBYSCORE", "key min max [WITHSCORES]", 3, {"member"}},
      {"ZREVRANGEBYSCORE", "key max min [WITHSCORES]", 3, {"member"}},
      {"ZRANGEBYLEX", "key min max", 3, {"member"}},
      {"ZREVRANGEBYLEX", "key max min", 3, {"member"}},
      {"ZSCAN", "key 0 [MATCH pattern]", 2, {"member", "score"}, kScan},
      {"ZCARD", "key", 1, {"key", "count"}, kKeyed},
      {"ZCOUNT", "key min max", 3, {"key", "count"}, kKeyed},
      {"ZLEXCOUNT", "key min max", 3, {"key", "count"}, kKeyed},
      {"ZSCORE", "key member", 2, {"key", "member", "score"}, kKeyedPerArgument, 2},
      {"ZMSCORE", "key member ...", 2, {"key", "member", "score"}, kKeyedPerArgument, 2},
      {"ZRANK", "key member [WITHSCORE]", 2, {"key", "member", "rank"}, kKeyedPerArgument, 2},
      {"ZREVRANK", "key member [WITHSCORE]", 2, {"key", "member", "rank"}, kKeyedPerArgument, 2},
      {"ZRANDMEMBER", "key [count [WITHSCORES]]", 1, {"member"}},
      {"ZINTER", "numkeys key ... [WITHSCORES]", 2, {"member"}},
      {"ZUNION", "numkeys key ... [WITHSCORES]", 2, {"member"}},
      {"ZDIFF", "numkeys key ... [WITHSCORES]", 2, {"member"}},
      {"ZINTERCARD", "numkeys key ...", 2, {"count"}},
      // Streams
      {"XRANGE", "key start end [COUNT count]", 3, {"id", "field", "value"}, kStream},
      {"XREVRANGE", "key end start [COUNT count]", 3, {"id", "field", "value"}, kStream},
      {"XLEN", "key", 1, {"key", "length"}, kKeyed},
      {"XPENDING", "key group start end count", 5, {"id", "consumer", "idle_ms", "count"}},
      {"XINFO STREAM", "key", 2, {"position", "name", "value"}, kProperties},
      {"XINFO GROUPS", "key", 2, {"position", "name", "value"}, kProperties},
      {"XINFO CONSUMERS", "key group", 3, {"position", "name", "value"}, kProperties},
      // Geospatial indexes
      {"GEOPOS",
       "key member ...",
       2,
       {"key", "member", "longitude", "latitude"},
       kKeyedPerArgument,
       2},
      {"GEOHASH", "key member ...", 2, {"key", "member", "geohash"}, kKeyedPerArgument, 2},
      {"GEODIST", "key member member [unit]", 3, {"key", "distance"}, kKeyed},
      {"GEOSEARCH", "key FROMLONLAT x y BYRADIUS radius unit", 6, {"member"}},
      // JSON documents
      {"JSON.GET", "key [path ...]", 1, {"key", "value"}, kKeyed},
      {"JSON.MGET", "key ... path", 2, {"key", "value"}, kPerArgument, 1},
      {"JSON.TYPE", "key [path]", 1, {"key", "type"}, kKeyed},
      {"JSON.OBJKEYS", "key [path]", 1, {"key", "field"}, kKeyed},
      {"JSON.OBJLEN", "key [path]", 1, {"key", "length"}, kKeyed},
      {"JSON.ARRLEN", "key [path]", 1, {"key", "length"}, kKeyed},
      {"JSON.STRLEN", "key [path]", 1, {"key", "length"}, kKeyed},
      {"JSON.ARRINDEX", "key path value", 3, {"key", "position"}, kKeyed},
  };
  return kSpecs;
}

// Returns true if `option` is among the arguments from `first_index` on. The argument after MATCH
// or FROMMEMBER is data, and is skipped.
bool HasOption(const Command& command, size_t first_index, std::string_view option) {
  for (size_t index = first_index; index < command.size(); ++index) {
    if (EqualsIgnoringCase(command[index], option)) return true;
    index += EqualsIgnoringCase(command[index], "MATCH") ||
             EqualsIgnoringCase(command[index], "FROMMEMBER");
  }
  return false;
}

void AddOptionalColumns(const Command& command, CommandSpec& spec) {
  const auto add_column_if = [&](size_t first_index, std::string_view option, const char* column) {
    if (HasOption(command, first_index, option)) spec.columns.emplace_back(column);
  };
  if (spec.usage.starts_with("numkeys") && spec.usage.contains("WITHSCORES")) {
    add_column_if(2 + ParseNumber<uint32_t>(command[1]).value_or(0), "WITHSCORES", "score");
  } else if (spec.usage.contains("WITHSCORES")) {
    add_column_if(spec.min_arguments + 1, "WITHSCORES", "score");
  } else if (spec.usage.contains("WITHSCORE")) {
    add_column_if(3, "WITHSCORE", "score");
  } else if (spec.name == "HRANDFIELD") {
    add_column_if(3, "WITHVALUES", "value");
  } else if (spec.name == "GEOSEARCH") {
    add_column_if(2, "WITHDIST", "distance");
    add_column_if(2, "WITHHASH", "hash");
    add_column_if(2, "WITHCOORD", "longitude");
    add_column_if(2, "WITHCOORD", "latitude");
  } else if (spec.name == "HSCAN" && HasOption(command, 3, "NOVALUES")) {
    spec.columns.pop_back();
  }
}

std::unexpected<Error> MakeCommandNotAllowedError(const Command& command) {
  std::vector<std::string> allowed_commands;
  for (const CommandSpec& spec : GetAllowlist()) allowed_commands.emplace_back(spec.name);
  return MakeError(code::kReadOnlyViolation,
                   Format("This connection is read-only, and {} is not on its command allowlist.",
                          EscapeControlCharacters(TruncateUtf8(command.front(), 64))),
                   {"Use one of: " + JoinStrings(allowed_commands, ", "),
                    "Use SCAN 0 MATCH pattern instead of KEYS, and XRANGE instead of XREAD."});
}

Result<> ValidateArguments(const Command& command, const CommandSpec& spec) {
  // These commands are rewritten before sending, or extra arguments change their reply layout.
  const bool has_fixed_count =
      spec.layout == kProperties || (spec.layout == kScan && !spec.name.ends_with("SCAN"));
  const size_t argument_count = command.size() - 1;
  const bool has_too_few = argument_count < spec.min_arguments;
  if (has_too_few || (has_fixed_count && argument_count > spec.min_arguments)) {
    return MakeError(code::kInvalidInput,
                     Format("{} has too {} arguments: received {}, expected {} {}.", spec.name,
                            has_too_few ? "few" : "many", argument_count,
                            has_fixed_count ? "exactly" : "at least", spec.min_arguments),
                     {Format("Usage: {} {}", spec.name, spec.usage)});
  }
  if (spec.name.contains("RAND") && argument_count >= 2 &&
      ParseNumber(command[2]).value_or(0) < -kMaxRandomCount) {
    return MakeError(code::kLimitExceeded,
                     Format("The count of {} is {}; the minimum is -{}.", spec.name,
                            TruncateUtf8(command[2], 64), kMaxRandomCount),
                     {"Request fewer elements."});
  }
  return {};
}

}  // namespace

Result<CommandSpec> FindCommandSpec(const Command& command) {
  const auto found = std::ranges::find_if(GetAllowlist(), [&](const CommandSpec& spec) {
    const size_t space = spec.name.find(' ');
    if (spec.name.substr(0, space) != command.front()) return false;
    return space == std::string_view::npos ||
           (command.size() > 1 && EqualsIgnoringCase(spec.name.substr(space + 1), command[1]));
  });
  if (found == GetAllowlist().end()) return MakeCommandNotAllowedError(command);
  CommandSpec spec = *found;
  TRY(ValidateArguments(command, spec));
  AddOptionalColumns(command, spec);
  return spec;
}

TypeId GetColumnType(const CommandSpec& spec, std::string_view column) {
  static constexpr std::string_view kDoubles[] = {"score", "distance", "longitude", "latitude"};
  static constexpr std::string_view kIntegers[] = {
      "position",  "count", "length", "rank",        "bit",          "bytes",        "hash",
      "frequency", "ttl",   "pttl",   "expire_time", "pexpire_time", "idle_seconds", "idle_ms"};
  if (std::ranges::contains(kDoubles, column)) return TypeId::kDouble;
  if (std::ranges::contains(kIntegers, column)) return TypeId::kInt64;
  if (column == "found") return TypeId::kBoolean;
  return column == "value" && spec.name.starts_with("JSON.") ? TypeId::kJson : TypeId::kText;
}

}  // namespace penstock::connectors::redis
