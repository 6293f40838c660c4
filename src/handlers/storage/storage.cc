#include "api/storage/storage.h"

#include "base/format.h"
#include "services/connections/authorization.h"
#include "services/files/remote_files.h"

namespace penstock::handlers {
namespace {

constexpr int64_t kDefaultReadBytes = 16 << 10;
constexpr int64_t kMaxReadBytes = 256 << 10;

// Indexed by api::StorageAction.
constexpr std::pair<std::string_view, Permission> kStorageActions[] = {
    {"list", Permission::kBrowse},
    {"metadata", Permission::kDescribe},
    {"read", Permission::kDownload}};

Result<> CheckIntegerRange(std::string_view name, int64_t value, int64_t min_value,
                           int64_t max_value) {
  if (value >= min_value && value <= max_value) return {};
  return MakeError(code::kUsage, Format("`{}` must be an integer from {} to {}, not {}.", name,
                                        min_value, max_value, value));
}

}  // namespace

Result<api::StorageResponse> HandleStorage(RequestContext& call, const api::StorageRequest& request,
                                           const ConnectionAuthorizer& authorizer) {
  using enum api::StorageAction;
  if (request.operation != kList && request.path.empty())
    return MakeError(code::kUsage, "`path` is required.");
  const auto [action_name, permission] = kStorageActions[std::to_underlying(request.operation)];
  call.audit.detail = Format("{} {}", action_name, request.path);
  call.context = call.context.WithTimeout(kBrowseTimeout);
  AuthorizedStorageSession session(
      TRY(authorizer.AuthorizeAgent(call, request.connection_id, permission)));

  api::StorageResponse response{.connection = session.connection().name};
  if (request.operation == kList) {
    const int64_t limit = request.limit.value_or(api::kDefaultPageEntries);
    TRY(CheckIntegerRange("offset", request.offset, 0, INT32_MAX));
    TRY(CheckIntegerRange("limit", limit, 1, api::kMaxPageEntries));
    response.listing = TRY(ListRemotePage(
        session, request.path, {.offset = request.offset, .limit = limit}, call.context));
  } else if (request.operation == kRead) {
    const int64_t max_bytes = request.limit.value_or(kDefaultReadBytes);
    TRY(CheckIntegerRange("limit", max_bytes, 1, kMaxReadBytes));
    response.head = TRY(ReadRemoteFileHead(session, request.path, max_bytes, call.context));
  } else {
    response.metadata =
        DescribeRemoteEntry(TRY(session.Stat(request.path, call.context)), /*is_detailed=*/true);
  }
  return response;
}

}  // namespace penstock::handlers
