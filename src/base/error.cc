#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace penstock {

std::unexpected<Error> MakeError(std::string_view code, std::string message,
                                 std::vector<std::string> next_actions) {
  return std::unexpected(Error{.code = std::string(code),
                               .message = std::move(message),
                               .next_actions = std::move(next_actions)});
}

std::unexpected<Error> MakeErrnoError(std::string_view action) {
  const int error_number = errno;
  return MakeError(error_number == ENOENT ? code::kFileNotFound : code::kIoFailed,
                   std::string(action) + ": " + std::generic_category().message(error_number));
}

}  // namespace penstock
