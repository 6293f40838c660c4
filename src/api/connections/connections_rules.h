#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsRulesRequest {
  std::string connection;
  std::optional<int64_t> version;
};
API_SCHEMA(ConnectionsRulesRequest,
           FIELD(connection, .option = "NAME", .help = kConnectionHelp, .required = true),
           FIELD(version, .option = "VERSION", .help = "The version number.", .min = 1));

struct RuleVersionHeader {
  int64_t version = 0;
  std::string saved_at;
  std::string user;
  std::string agent_workspace;  // Empty unless an agent saved this version.
};
API_SCHEMA(RuleVersionHeader, FIELD(version), FIELD(saved_at), FIELD(user, .omit_empty = true),
           FIELD(agent_workspace, .omit_empty = true));

struct RuleVersionText {
  RuleVersionHeader header;
  std::string rules;
};
API_SCHEMA(RuleVersionText, FIELD(header, .flatten = true), FIELD(rules));

struct RuleVersionExcerpt {
  RuleVersionHeader header;
  std::string excerpt;
};
API_SCHEMA(RuleVersionExcerpt, FIELD(header, .flatten = true), FIELD(excerpt));

struct RuleVersionList {
  size_t count = 0;
  std::vector<RuleVersionExcerpt> versions;  // Newest first.
};
API_SCHEMA(RuleVersionList, FIELD(count), FIELD(versions));

// Has `text` if the request has a `version`, and otherwise `list`.
struct ConnectionsRulesResponse {
  std::optional<RuleVersionText> text;
  std::optional<RuleVersionList> list;
};
API_SCHEMA(ConnectionsRulesResponse, FIELD(text, .flatten = true), FIELD(list, .flatten = true));

inline constexpr Operation<ConnectionsRulesRequest, ConnectionsRulesResponse> kConnectionsRules{{
    .name = "connections.rules",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "List the saved versions of a connection's rules, or print one.",
                .examples = {"penstock connections rules shop",
                             "penstock connections rules shop 3"}},
}};

}  // namespace penstock::api
