#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct RelationsRequest {
  size_t limit = 50;
  size_t offset = 0;
};
API_SCHEMA(RelationsRequest,
           FIELD(limit, .option = "--limit N",
                 .help = "The maximum number of relations. Default: 50.", .min = 1,
                 .max = kMaxHistoryPageSize),
           FIELD(offset, .option = "--offset N", .help = kOffsetHelp));

struct RelationInfo {
  LineageNodeInfo node;
  int64_t bytes = 0;
  std::string path;
  std::optional<std::string> expires_at;
};
API_SCHEMA(RelationInfo, FIELD(node, .flatten = true), FIELD(bytes), FIELD(path),
           FIELD(expires_at));

struct RelationsResponse {
  size_t count = 0;
  size_t total = 0;
  bool truncated = false;
  int64_t used_bytes = 0;
  int64_t quota_bytes = 0;
  std::vector<RelationInfo> relations;
  std::vector<std::string> next_actions;
};
API_SCHEMA(RelationsResponse, FIELD(count), FIELD(total), FIELD(truncated), FIELD(used_bytes),
           FIELD(quota_bytes), FIELD(relations), FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<RelationsRequest, RelationsResponse> kRelations{{
    .name = "relations",
    .is_audited = false,
    .command = {.summary = "List the stored results: source, size, age, and whether each is stale.",
                .description = "A relation is stale when its query file, or a relation or file "
                               "that it read, has changed.",
                .examples = {"connection relations", "connection relations --json"}},
}};

}  // namespace penstock::api
