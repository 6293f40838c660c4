#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace penstock {

// Runs the command in `tokens` (argv without the program name), and returns the exit status.
int RunProgram(Program program, std::vector<std::string> tokens);

// Returns the commands of `program`, sorted by name.
std::vector<Command> ListCommands(Program program);

}  // namespace penstock
