#pragma once

#include <cstdint>
#include <string_view>

#include "base/handle.h"
#include "columnar/batch.h"

namespace penstock::fuzz {

// The fuzzer's input, consumed from the front. Past the end, reads return 0 or an empty string.
class FuzzInput {
 public:
  explicit FuzzInput(std::string_view bytes) : remaining_(bytes) {}

  bool empty() const { return remaining_.empty(); }
  std::string_view remaining() const { return remaining_; }

  std::string_view ConsumeBytes(size_t count);
  uint8_t ConsumeByte();
  // Returns the bytes before the next `delimiter` and skips it, or all bytes if there is none.
  std::string_view ConsumeUntil(char delimiter);

  // Returns an enumerator in the range from 0 to `max_value`.
  template <class Enum>
  Enum ConsumeEnum(Enum max_value) {
    return static_cast<Enum>(ConsumeByte() % (std::to_underlying(max_value) + 1));
  }

 private:
  std::string_view remaining_;
};

// Each fuzz target defines this function.
void RunFuzzTarget(FuzzInput input);

// Aborts if `condition` is false, which makes libFuzzer save the input.
void RequireProperty(bool condition, std::string_view property, std::string_view details = "");

// Requires that all columns have the same length and that each value encodes as valid JSON.
void RequireValidBatch(const Batch& batch);

// Returns a socket from which reads yield `bytes` and then EOF.
Fd CreateSocketWithData(std::string_view bytes);

}  // namespace penstock::fuzz
