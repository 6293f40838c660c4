#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct DropResponse {
  std::string relation_name;
  int64_t freed_bytes = 0;
  std::string message;
  std::vector<std::string> warnings;
};
API_SCHEMA(DropResponse, FIELD(relation_name), FIELD(freed_bytes), FIELD(message), FIELD(warnings));

inline constexpr Operation<RelationRequest, DropResponse> kDrop{{
    .name = "drop",
    .frees_disk_space = true,
    .command = {.summary = "Delete a relation and free its disk space. Its query file and history "
                           "are kept.",
                .examples = {"connection drop shop_orders"}},
}};

}  // namespace penstock::api
