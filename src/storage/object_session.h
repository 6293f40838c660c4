#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"
#include "connector_api/storage.h"

// Implements `StorageSession` on top of an `ObjectStore`.
namespace penstock {

// Loads libexec/penstock/modules/<module>.so on first use. `bucket_setting` is the name of the
// setting that restricts the connection to one bucket.
Result<std::unique_ptr<StorageSession>> OpenObjectSession(std::string_view module,
                                                          std::string_view bucket_setting,
                                                          const ConnectionConfig& config);

}  // namespace penstock
