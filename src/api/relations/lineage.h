#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct LineageTree {
  std::string kind;
  LineageNodeInfo node;
  std::vector<std::string> gaps;
  bool repeated = false;  // The node's inputs are omitted, because it occurs earlier in the tree.
  std::vector<LineageTree> inputs;
};
API_SCHEMA(LineageTree, FIELD(kind, .choices = "relation|table|file"), FIELD(node, .flatten = true),
           FIELD(gaps, .omit_empty = true), FIELD(repeated, .omit_empty = true), FIELD(inputs));

struct LineageResponse {
  std::string relation_name;
  bool complete = false;
  std::vector<std::string> gaps;
  bool stale = false;
  LineageTree tree;
  std::vector<std::string> next_actions;
};
API_SCHEMA(LineageResponse, FIELD(relation_name), FIELD(complete), FIELD(gaps), FIELD(stale),
           FIELD(tree), FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<RelationRequest, LineageResponse> kLineage{{
    .name = "lineage",
    .is_audited = false,
    .command = {.summary = "Show a relation's inputs, down to source queries and files.",
                .examples = {"connection lineage duckdb_report"}},
}};

}  // namespace penstock::api
