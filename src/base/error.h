#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock {

// The stable values of the envelope's `error` field. A code that only one feature uses is declared
// in that feature's header.
namespace code {
inline constexpr std::string_view kAlreadyExists = "already_exists";
inline constexpr std::string_view kAuthFailed = "auth_failed";
inline constexpr std::string_view kBlockedProduction = "blocked_production";
inline constexpr std::string_view kCancelled = "cancelled";
inline constexpr std::string_view kCapabilityDenied = "capability_denied";
inline constexpr std::string_view kCredentialMissing = "credential_missing";
inline constexpr std::string_view kDisabled = "disabled";
inline constexpr std::string_view kFileNotFound = "file_not_found";
inline constexpr std::string_view kForbidden = "forbidden";
inline constexpr std::string_view kInternal = "internal";
inline constexpr std::string_view kInvalidInput = "invalid_input";
inline constexpr std::string_view kInvalidSettings = "invalid_settings";
inline constexpr std::string_view kIoFailed = "io_failed";
inline constexpr std::string_view kLimitExceeded = "limit_exceeded";
inline constexpr std::string_view kNotFound = "not_found";
inline constexpr std::string_view kNotOwner = "not_owner";
inline constexpr std::string_view kPathOutsideWorkspace = "path_outside_workspace";
inline constexpr std::string_view kQueryFailed = "query_failed";
inline constexpr std::string_view kReadOnlyViolation = "read_only_violation";
inline constexpr std::string_view kSandboxUnavailable = "sandbox_unavailable";
inline constexpr std::string_view kTimeout = "timeout";
inline constexpr std::string_view kUnknownConnection = "unknown_connection";
inline constexpr std::string_view kUnknownType = "unknown_type";
inline constexpr std::string_view kUnknownWorkspace = "unknown_workspace";
inline constexpr std::string_view kUnreachable = "unreachable";
inline constexpr std::string_view kUsage = "usage";
}  // namespace code

struct Error {
  std::string code;
  std::string message;
  std::vector<std::string> next_actions;
  // True if the operation did not start, so a retry cannot execute it twice.
  bool retryable = false;
  // Additional fields for the failure envelope, as a serialized JSON object.
  std::string details;
};

template <class T = void>
using Result = std::expected<T, Error>;

[[nodiscard]] std::unexpected<Error> MakeError(std::string_view code, std::string message,
                                               std::vector<std::string> next_actions = {});

// Returns an error with the message "<action>: <strerror(errno)>". The code is `file_not_found` for
// ENOENT and `io_failed` otherwise.
[[nodiscard]] std::unexpected<Error> MakeErrnoError(std::string_view action);

}  // namespace penstock

// Evaluates to the value of a `Result`, or returns its error from the enclosing function.
#define TRY(...)                                             \
  ({                                                         \
    auto try_result = (__VA_ARGS__);                         \
    if (!try_result) [[unlikely]]                            \
      return std::unexpected(std::move(try_result).error()); \
    *std::move(try_result);                                  \
  })
