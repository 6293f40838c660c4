#include "services/connections/name_validation.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {

Result<> ValidateName(std::string_view name, std::string_view object_kind) {
  constexpr size_t kMaxNameBytes = 63;
  if (!name.empty() && name.size() <= kMaxNameBytes && name.front() != '-' && name.front() != '_' &&
      IsAlphanumeric(name, "-_")) {
    return {};
  }
  return MakeError(
      code::kInvalidInput,
      Format("A {}'s name must have 1 to {} letters, digits, - and _, and begin with a letter "
             "or a digit.",
             object_kind, kMaxNameBytes));
}

}  // namespace penstock
