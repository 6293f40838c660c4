#include "api/registry.h"

namespace penstock::api {

const OperationInfo* FindOperation(std::string_view name) {
  for (const OperationInfo& operation : ListOperations()) {
    if (operation.spec.name == name) return &operation;
  }
  return nullptr;
}

}  // namespace penstock::api
