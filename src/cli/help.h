#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace penstock {

std::string_view GetProgramName(Program program);
std::string_view GetProgramSummary(Program program);

// Returns a usage line such as "connection query NAME [options]".
std::string FormatSynopsis(const Command& command);
// Returns a label such as "--file FILE".
std::string FormatOptionLabel(const Option& option);

std::string FormatCommandHelp(const Command& command);
// Lists `commands`, which are all commands of `program` or those of one command group.
std::string FormatProgramHelp(Program program, const std::vector<Command>& commands);

}  // namespace penstock
