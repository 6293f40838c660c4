#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace penstock {

// The --workspace option of a `penstock` command that calls an agent operation.
Option MakeWorkspaceOption();

bool IsPositional(const Option& option);
// Returns "--command" for "-c,--command".
std::string GetLongName(const Option& option);
// Returns the operation's argument name, such as "sample_rows" for "--sample-rows".
std::string GetArgumentName(const Option& option);

// Returns the operation's arguments, plus `json` and `help` for those flags. Invalid input is a
// `usage` error whose message omits option values, because a value may be a password.
Result<Json> ParseOptions(const Command& command, std::vector<std::string> tokens);

}  // namespace penstock
