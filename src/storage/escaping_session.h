#pragma once

#include <memory>

#include "connector_api/storage.h"

namespace penstock {

// Wraps a `session` whose file names may be arbitrary bytes. The wrapper returns names escaped by
// `EscapeFileName`, and accepts paths in that form.
std::unique_ptr<StorageSession> AddNameEscaping(std::unique_ptr<StorageSession> session);

}  // namespace penstock
