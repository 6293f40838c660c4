#pragma once

#include "http_client/rows.h"

namespace penstock::connectors::trino {

// `signature` is a column's `typeSignature`. A type with no exact equivalent is stored as text.
http_client::WireType GetWireType(const Json& signature);

}  // namespace penstock::connectors::trino
