#include "net/connect_step.h"

#include <array>

#include "base/format.h"

namespace penstock::net {
namespace {

struct StepDescriptor {
  std::string_view key;
  std::string_view message_prefix;
  std::string_view code;
};

constexpr std::array<StepDescriptor, 6> kSteps = {{
    {"name", "The host name lookup failed", code::kUnreachable},
    {"port", "The port could not be reached", code::kUnreachable},
    {"tunnel", "The SSH tunnel failed", code::kUnreachable},
    {"tls", "TLS failed", code::kUnreachable},
    {"login", "The login failed", code::kAuthFailed},
    {"database", "The database could not be opened", code::kNotFound},
}};

}  // namespace

std::unexpected<Error> MakeStepError(ConnectStep step, std::string_view cause,
                                     std::vector<std::string> next_actions) {
  const StepDescriptor& descriptor = kSteps[std::to_underlying(step)];
  auto failure = MakeError(
      descriptor.code,
      Format("{}: {}{}", descriptor.message_prefix, cause, cause.ends_with('.') ? "" : "."),
      std::move(next_actions));
  failure.error().details = Format(R"({{"step":"{}"}})", descriptor.key);
  return failure;
}

std::unexpected<Error> WrapStepError(ConnectStep step, Error error) {
  if (error.code == code::kCancelled) return std::unexpected(std::move(error));
  auto failure = MakeStepError(step, error.message, std::move(error.next_actions));
  failure.error().code = std::move(error.code);
  return failure;
}

}  // namespace penstock::net
