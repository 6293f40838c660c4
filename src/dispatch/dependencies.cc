#include "dispatch/dependencies.h"

#include <stdexcept>

#include "base/format.h"

namespace penstock {

Dependencies::~Dependencies() {
  while (!owned_objects_.empty()) owned_objects_.pop_back();
}

void Dependencies::AddPointer(std::type_index type, void* object) {
  if (objects_.emplace(type, object).second) return;
  throw std::logic_error(Format("A dependency of type {} was added twice", type.name()));
}

void* Dependencies::GetPointer(std::type_index type) const {
  const auto it = objects_.find(type);
  if (it != objects_.end()) return it->second;
  throw std::logic_error(Format("No dependency of type {} was added", type.name()));
}

}  // namespace penstock
