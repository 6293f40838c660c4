// The entry point of penstockd, which `penstock` and `connection` start. Users do not run it.

#include <cstdlib>

#include "base/data_directory.h"
#include "base/text.h"
#include "broker/broker.h"
#include "ipc/envelope.h"
#include "ipc/request.h"

namespace penstock {
namespace {

int RunBrokerProcess(const Json& options) {
  const bool is_on_demand = GetBool(options, "on_demand");
  // Detaches from the client, so that killing the client's process tree does not kill the broker.
  if (is_on_demand && fork() > 0) _exit(0);
  if (chdir("/") != 0) return 1;

  const auto report_startup = [&](const Result<Json>& result) {
    if (is_on_demand || GetBool(options, "json")) {
      const int fd = is_on_demand ? kReadyDescriptor : STDOUT_FILENO;
      std::ignore = WriteAll(fd, SerializeJson(BuildEnvelope("serve", result)) + "\n");
      if (is_on_demand) close(fd);
    } else if (result) {
      std::ignore = WriteAll(STDOUT_FILENO, GetString(*result, "message") + "\n");
    }
  };
  const Result<> run_result = RunBroker(options, report_startup);
  if (run_result) return 0;
  LogMessage(run_result.error().message + " " + JoinStrings(run_result.error().next_actions, " "));
  report_startup(std::unexpected(run_result.error()));
  return run_result.error().code == code::kUsage ? 2 : 1;
}

}  // namespace
}  // namespace penstock

int main(int argc, char** argv) {
  using namespace penstock;
  const std::string_view role = argc > 1 ? argv[1] : "";
  if (role == "broker" && argc == 3) return RunBrokerProcess(ParseJson(argv[2]).value_or(Json()));
  LogMessage(
      "penstockd is started by `penstock`. To run the broker in the foreground: penstock serve");
  return 2;
}
