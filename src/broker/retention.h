#pragma once

#include <memory>

#include "base/timer.h"

namespace penstock {

class Catalog;
class ResultStore;
class SecretStore;

// Deletes data that is past its retention period, at startup and then hourly until stopped.
[[nodiscard]] std::unique_ptr<Timer> StartRetentionTimer(Catalog& catalog, ResultStore& results,
                                                         SecretStore& secrets);

}  // namespace penstock
