#pragma once

#include <memory>

#include "api/operation.h"

namespace penstock::api {

using OwnedValue = std::unique_ptr<void, void (*)(void*)>;

// An Operation with its request and response types erased.
struct OperationInfo {
  OperationSpec spec;
  TypeInfoGetter get_request_type = nullptr;
  TypeInfoGetter get_response_type = nullptr;
  OwnedValue (*create_request)() = nullptr;
  OwnedValue (*create_response)() = nullptr;
};

// Returns every declared operation. The build generates the definition.
std::span<const OperationInfo> ListOperations();

// Returns null if no operation is named `name`.
const OperationInfo* FindOperation(std::string_view name);

template <class T>
OwnedValue CreateValue() {
  return {new T(), [](void* value) { delete static_cast<T*>(value); }};
}

template <class Request, class Response>
constexpr OperationInfo MakeOperationInfo(const Operation<Request, Response>& operation) {
  return {operation.spec, &GetTypeInfo<Request>, &GetTypeInfo<Response>, &CreateValue<Request>,
          &CreateValue<Response>};
}

// Whether two operations, or two MCP tools, have the same name.
constexpr bool HasDuplicateNames(std::span<const OperationInfo> operations) {
  for (size_t index = 0; index < operations.size(); ++index) {
    const OperationSpec& spec = operations[index].spec;
    for (const OperationInfo& other : operations.first(index)) {
      if (spec.name == other.spec.name) return true;
      if (!spec.tool.name.empty() && spec.tool.name == other.spec.tool.name) return true;
    }
  }
  return false;
}

}  // namespace penstock::api
