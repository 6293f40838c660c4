#pragma once

#include "base/error.h"

namespace penstock::engine {

// Sets the error code and next actions of `error` from the text of DuckDB's message.
Error ClassifyError(Error error);

}  // namespace penstock::engine
