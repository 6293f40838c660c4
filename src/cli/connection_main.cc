#include "base/files.h"
#include "cli/program.h"

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  // In the sandbox, `crontab` is a symbolic link to this program.
  if (penstock::fs::path(argv[0]).filename() == "crontab")
    arguments.insert(arguments.begin(), "crontab");
  return penstock::RunProgram(penstock::Program::kConnection, std::move(arguments));
}
