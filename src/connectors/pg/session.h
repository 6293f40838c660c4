#pragma once

#include <memory>

#include "connector_api/database.h"

namespace penstock::connectors::pg {

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& context);

}  // namespace penstock::connectors::pg
