#pragma once

#include "api/registry.h"

namespace penstock::api {

// Returns a TypeScript module with a type for each request and response struct, and the type
// `Operations`, which maps each operation's name to its `request` and `response`.
std::string GenerateTypeScript(std::span<const OperationInfo> operations);

}  // namespace penstock::api
