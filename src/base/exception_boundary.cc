#include "base/exception_boundary.h"

#include <cxxabi.h>

#include "base/data_directory.h"
#include "base/format.h"

namespace penstock {

bool RunCatchingExceptions(std::string_view description,
                           const std::function<void()>& work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    try {
      LogMessage(Format("{} threw {}", description, abi::__cxa_current_exception_type()->name()));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): logging also allocates.
    }
    return false;
  }
}

}  // namespace penstock
