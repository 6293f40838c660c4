#pragma once

#include <string>

namespace penstock {

// These use getentropy, so the output is suitable for tokens and keys.
std::string GenerateRandomBytes(size_t byte_count);
std::string GenerateRandomHex(size_t byte_count);

}  // namespace penstock
