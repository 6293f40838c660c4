#include "connector_api/row_limit.h"

#include "base/format.h"

namespace penstock {

size_t GetMaxRowBytes(const QueryRequest& request) {
  return request.row_limit ? kMaxLimitedRowBytes : kMaxRowBytes;
}

std::unexpected<Error> MakeOversizedRowError(size_t max_row_bytes) {
  auto failure = MakeError(
      code::kLimitExceeded,
      Format("The server sent a row of more than {} MiB, which is the limit.", max_row_bytes >> 20),
      {"Omit the large column, or select its length or a substring of it."});
  if (max_row_bytes < kMaxRowBytes) {
    failure.error().next_actions.push_back(
        Format("`connection query` stores rows of up to {} MiB.", kMaxRowBytes >> 20));
  }
  return failure;
}

}  // namespace penstock
