#pragma once

#include "api/operation.h"
#include "api/query/types.h"

namespace penstock::api {

struct InventoryRequest {
  std::string name;
  ResultOptions options;
};
API_SCHEMA(InventoryRequest,
           FIELD(name, .option = "NAME", .help = "A cloud account.", .required = true),
           FIELD(options, .flatten = true));

inline constexpr Operation<InventoryRequest, QueryResponse> kInventory{{
    .name = "inventory",
    .command = {.summary = "Store a cloud account's resources as a relation, and preview it.",
                .description = "The columns are the same for every provider. `not_covered` lists "
                               "what is omitted.",
                .examples = {"connection inventory aws-dev --json"}},
}};

}  // namespace penstock::api
