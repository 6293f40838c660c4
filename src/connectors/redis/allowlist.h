#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Defines how a reply is mapped to rows.
enum class Layout {
  kValues,            // The reply's values fill the columns in order.
  kKeyed,             // Each row begins with the command's key.
  kPerArgument,       // Element i of the reply follows argument `first_argument` + i.
  kKeyedPerArgument,  // Combines `kKeyed` and `kPerArgument`.
  kIndexed,           // Each row begins with its index in the reply.
  kScan,              // The cursor is iterated until it is 0.
  kStream,            // A range of entries is read in pages, with one row for each field.
  kProperties,        // Names and values alternate, in one array or in each of several.
  kInfo,              // The INFO text is parsed into one row for each line.
};

struct CommandSpec {
  std::string_view name;  // Includes the subcommand, if there is one.
  std::string_view usage;
  size_t min_arguments;  // Excludes the command name; includes a subcommand.
  std::vector<std::string> columns;
  Layout layout = Layout::kValues;
  size_t first_argument = 0;
};

// Returns the spec of `command`, including the columns that its options add. Fails with
// `read_only_violation` if the command is not on the allowlist.
Result<CommandSpec> FindCommandSpec(const Command& command);

TypeId GetColumnType(const CommandSpec& spec, std::string_view column);

}  // namespace penstock::connectors::redis
