#include "base/service_thread.h"

#include "base/context.h"
#include "base/exception_boundary.h"

namespace penstock {

std::jthread StartServiceThread(std::string description,
                                std::function<void(const std::stop_token&)> loop) {
  return std::jthread([description = std::move(description),
                       loop = std::move(loop)](const std::stop_token& stop_token) {
    while (!RunCatchingExceptions(description, [&] { loop(stop_token); }) &&
           !stop_token.stop_requested()) {
      // `Sleep` allocates, so it can also throw.
      RunCatchingExceptions(description, [&] {
        std::ignore = Sleep(std::chrono::seconds(1), {.stop_token = stop_token});
      });
    }
  });
}

}  // namespace penstock
