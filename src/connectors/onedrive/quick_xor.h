#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::connectors::onedrive {

// Microsoft's QuickXorHash. Byte N is XORed into a 160-bit state at bit offset 11 * N, and the
// total length is XORed in last.
class QuickXor {
 public:
  void Add(std::string_view bytes);
  std::string Finish() const;  // Returns the hash in base64, the format that Graph uses.

 private:
  static constexpr size_t kBits = 160;

  // Bytes 160 positions apart map to the same bits, so they are XORed together first.
  std::array<uint8_t, kBits> folded_{};
  uint64_t length_ = 0;
};

}  // namespace penstock::connectors::onedrive
