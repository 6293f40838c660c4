#include "connectors/redis/patterns.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "connectors/redis/scan.h"

namespace penstock::connectors::redis {
namespace {

constexpr size_t kMaxSampleKeys = 10'000;
constexpr size_t kMaxSegments = 8;
// If a prefix is followed by more distinct segments than this, they are treated as identifiers.
constexpr size_t kMaxDistinctSegments = 24;
constexpr std::string_view kSeparators = ":/|#";

bool IsLikelyId(std::string_view segment) {
  const size_t digit_count = std::ranges::count_if(segment, IsDigit);
  return digit_count > 1 || (digit_count == 1 && segment.size() == 1) || segment.size() > 40 ||
         segment.contains('@') || !IsUtf8(segment);
}

// Converts one key to a pattern, one segment at a time.
struct PatternBuilder {
  std::string_view remaining;
  std::string pattern;

  std::string_view PeekSegment() const {
    return remaining.substr(0, remaining.find_first_of(kSeparators));
  }

  void ConsumeSegment(bool as_wildcard) {
    const std::string_view segment = PeekSegment();
    pattern += as_wildcard ? "*" : EscapeCharacters(segment, "*?[]\\", '\\');
    pattern += remaining.substr(segment.size(), 1);
    remaining.remove_prefix(std::min(remaining.size(), segment.size() + 1));
  }
};

// Returns the command that reads a key of `type`, and that command's result columns.
std::pair<std::string_view, std::vector<std::string>> GetReadCommand(std::string_view type) {
  if (type == "string") return {"GET or MGET", {"key", "value"}};
  if (type == "hash") return {"HGETALL or HSCAN", {"field", "value"}};
  if (type == "list") return {"LRANGE", {"position", "value"}};
  if (type == "set") return {"SMEMBERS or SSCAN", {"member"}};
  if (type == "zset") return {"ZSCAN or ZRANGE", {"member", "score"}};
  if (type == "stream") return {"XRANGE", {"id", "field", "value"}};
  if (type == "ReJSON-RL") return {"JSON.GET", {"key", "value"}};
  return {"TYPE or TTL", {"key"}};
}

}  // namespace

std::vector<std::string> InferKeyPatterns(const std::vector<std::string>& keys) {
  std::vector<PatternBuilder> builders;
  for (const std::string& key : keys) builders.push_back({key});
  for (size_t depth = 0; depth < kMaxSegments; ++depth) {
    std::map<std::string, std::map<std::string_view, size_t>> segment_counts_by_prefix;
    for (const PatternBuilder& builder : builders) {
      if (!builder.remaining.empty() && !IsLikelyId(builder.PeekSegment())) {
        ++segment_counts_by_prefix[builder.pattern][builder.PeekSegment()];
      }
    }
    for (PatternBuilder& builder : builders) {
      if (builder.remaining.empty()) continue;
      const auto& segment_counts = segment_counts_by_prefix[builder.pattern];
      const auto segment = segment_counts.find(builder.PeekSegment());
      // Even among many distinct segments, one that many keys share is kept as a literal.
      builder.ConsumeSegment(segment == segment_counts.end() ||
                             (segment_counts.size() > kMaxDistinctSegments &&
                              segment->second <= kMaxDistinctSegments));
    }
  }
  std::vector<std::string> patterns;
  for (const PatternBuilder& builder : builders)
    patterns.push_back(builder.pattern + (builder.remaining.empty() ? "" : "*"));
  return patterns;
}

Result<std::vector<TableInfo>> SampleKeys(Client& client, const Context& context) {
  const int64_t total_keys = ParseNumber(TRY(client.SendRequest({"DBSIZE"}, context))).value_or(0);
  std::vector<std::string> keys;
  std::vector<Command> type_commands;
  const Visitor collect_key = [&](Value key) {
    keys.emplace_back(key.value_or(""));
    type_commands.push_back({"TYPE", keys.back()});
    return keys.size() < kMaxSampleKeys;
  };
  TRY(RunScan(client, {"SCAN", "0"}, 1, collect_key, context));

  std::map<std::string, std::map<std::string, int64_t>> counts;  // Keyed by pattern and type.
  TRY(client.Send(type_commands, context));
  for (const std::string& pattern : InferKeyPatterns(keys)) {
    const auto count_result = client.Receive(
        [&](Value type) {
          if (type && type != "none") ++counts[pattern][std::string(*type)];
          return true;
        },
        context);
    // SCAN also lists keys that the user's ACL does not allow reading. Those keys are skipped.
    if (!count_result && !count_result.error().message.starts_with("NOPERM")) TRY(count_result);
  }

  const int64_t sample_size = std::ssize(keys);
  std::vector<TableInfo> tables;
  for (const auto& [pattern, types] : counts) {
    for (const auto& [type, count] : types) {
      const auto [command, columns] = GetReadCommand(type);
      TableInfo table{
          .name = types.size() == 1 ? pattern : Format("{} ({})", pattern, type),
          .kind = type,
          .row_estimate = keys.size() < kMaxSampleKeys ? count : count * total_keys / sample_size,
          .comment = Format("{} keys: {} of {} sampled. Read with {}.", type, count, sample_size,
                            command)};
      for (const std::string& name : columns) {
        const char* column_type = name == "score"      ? "double"
                                  : name == "position" ? "integer"
                                                       : "string";
        table.columns.push_back({.name = name, .type = column_type, .nullable = false});
      }
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

}  // namespace penstock::connectors::redis
