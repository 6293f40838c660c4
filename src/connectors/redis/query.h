#pragma once

#include "connector_api/database.h"
#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Runs `command` if it is on the allowlist, and writes its reply to `sink`. Returns warnings.
Result<std::vector<std::string>> RunCommand(Client& client, const Command& command,
                                            std::optional<uint64_t> row_limit, BatchSink& sink,
                                            const Context& context);

// Returns the section, name and value of each line of an INFO reply, as views into `info`.
std::vector<std::array<std::string_view, 3>> ParseInfo(std::string_view info);

}  // namespace penstock::connectors::redis
