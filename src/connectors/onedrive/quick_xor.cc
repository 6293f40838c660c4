#include "connectors/onedrive/quick_xor.h"

#include <algorithm>

#include "crypto/digest.h"

namespace penstock::connectors::onedrive {

void QuickXor::Add(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t session_request = length_ % kBits;
    const size_t count = std::min(kBits - session_request, bytes.size());
    uint8_t* destination = folded_.data() + session_request;
    const char* source = &bytes.front();
    for (size_t index = 0; index < count; ++index) destination[index] ^= source[index];
    length_ += count;
    bytes.remove_prefix(count);
  }
}

std::string QuickXor::Finish() const {
  constexpr size_t kBytes = kBits / 8;
  std::string digest(kBytes, '\0');
  for (size_t index = 0; index < kBits; ++index) {
    const size_t bit = index * 11 % kBits;
    const unsigned shifted = static_cast<unsigned>(folded_[index]) << bit % 8;
    digest[bit / 8] ^= static_cast<char>(shifted);
    digest[(bit / 8 + 1) % kBytes] ^= static_cast<char>(shifted >> 8);
  }
  for (size_t index = 0; index < 8; ++index)
    digest[kBytes - 8 + index] ^= static_cast<char>(length_ >> 8 * index);
  return EncodeBase64(digest);
}

}  // namespace penstock::connectors::onedrive
