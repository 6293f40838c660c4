#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct EditContextRequest {
  std::string name;
  std::string file;
};
API_SCHEMA(EditContextRequest,
           FIELD(name, .option = "NAME", .help = kConnectionHelp, .required = true),
           FIELD(file, .option = "FILE", .help = "A Markdown file in the workspace.",
                 .required = true));

struct EditContextResponse {
  std::string connection;
  std::string message;
  std::string rules_path;
};
API_SCHEMA(EditContextResponse, FIELD(connection), FIELD(message), FIELD(rules_path));

inline constexpr Operation<EditContextRequest, EditContextResponse> kEditContext{{
    .name = "edit-context",
    .command = {.summary =
                    "Replace a connection's rules, in every workspace that it is assigned to.",
                .description = "The workspace's user must own the connection.",
                .examples = {"connection edit-context shop connections/shop/scratch/rules.md"}},
}};

}  // namespace penstock::api
