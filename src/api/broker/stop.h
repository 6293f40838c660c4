#pragma once

#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<EmptyRequest, MessageResponse> kStop{{
    .name = "stop",
    .role = RequiredRole::kAdmin,
    .replaces_outdated_broker = false,
    .command = {.summary = "Cancel running calls and stop the broker.",
                .examples = {"penstock stop"}},
}};

}  // namespace penstock::api
