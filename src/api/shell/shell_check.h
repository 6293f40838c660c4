#pragma once

#include "api/operation.h"

namespace penstock::api {

// The values that `shell.open` returned.
struct ShellCheckRequest {
  std::string owner_id;
  bool network = false;
};
API_SCHEMA(ShellCheckRequest, FIELD(owner_id), FIELD(network));

struct ShellCheckResponse {};
API_SCHEMA(ShellCheckResponse);

// `penstock shell` polls this operation, and kills its sandbox if it fails with `forbidden`.
inline constexpr Operation<ShellCheckRequest, ShellCheckResponse> kShellCheck{{
    .name = "shell.check",
    .is_audited = false,
    .replaces_outdated_broker = false,
}};

}  // namespace penstock::api
