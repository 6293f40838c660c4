#include "base/random.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace penstock {

std::string GenerateRandomBytes(size_t byte_count) {
  constexpr size_t kMaxBytesPerCall = 256;
  std::string bytes(byte_count, '\0');
  for (size_t offset = 0; offset < byte_count; offset += kMaxBytesPerCall) {
    if (getentropy(&bytes[offset], std::min(kMaxBytesPerCall, byte_count - offset)) != 0)
      std::abort();
  }
  return bytes;
}

std::string GenerateRandomHex(size_t byte_count) {
  return EncodeHex(GenerateRandomBytes(byte_count));
}

}  // namespace penstock
