#pragma once

#include <functional>
#include <string>
#include <thread>

namespace penstock {

// Starts a thread that runs `loop`, which must return once a stop is requested. If `loop` throws,
// the exception is logged with `description` and `loop` is restarted after one second.
[[nodiscard]] std::jthread StartServiceThread(std::string description,
                                              std::function<void(const std::stop_token&)> loop);

}  // namespace penstock
