#pragma once

#include "api/operation.h"

namespace penstock::api {

struct SetupLinkRequest {
  std::string type;
  std::string intent;
};
API_SCHEMA(SetupLinkRequest,
           FIELD(type, .option = "--type TYPE", .help = "A type or an alias.",
                 .tool_help = "Such as pg, snowflake or s3."),
           FIELD(intent, .option = "--intent TEXT",
                 .help = "The user's request, if the type is unknown.", .tool_name = "intent_text",
                 .tool_help = "What the user asked for."));

struct SetupLinkResponse {
  std::string type;
  std::string workflow_type;
  std::string url;
  std::string message;
  std::vector<std::string> instructions;
};
API_SCHEMA(SetupLinkResponse, FIELD(type), FIELD(workflow_type, .choices = "oauth|configure"),
           FIELD(url), FIELD(message), FIELD(instructions));

inline constexpr Operation<SetupLinkRequest, SetupLinkResponse> kAdd{{
    .name = "add",
    .command =
        {.summary = "Get a link at which the user sets up a new connection.",
         .description =
             "The link opens the console's form. It contains no secret and creates no session.",
         .examples = {"connection add --type postgres",
                      "connection add --intent 'our Snowflake warehouse'"}},
    .tool = {.name = "connection_setup",
             .description =
                 "Get a link at which the user adds a connection. Never ask for a credential.",
             .effect = ToolEffect::kAdditive,
             .sort_order = 9},
}};

}  // namespace penstock::api
