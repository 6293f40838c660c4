#include <simdjson.h>

#include "columnar/convert.h"

namespace penstock {

bool IsUtf8(std::string_view bytes) {
  // A fast path: most values are short ASCII, for which simdjson's setup costs more than this loop.
  if (bytes.size() <= 64) {
    uint64_t combined_bits = 0;
    size_t offset = 0;
    for (uint64_t word = 0; offset + sizeof word <= bytes.size(); offset += sizeof word) {
      std::memcpy(&word, bytes.data() + offset, sizeof word);
      combined_bits |= word;
    }
    for (; offset < bytes.size(); ++offset)
      combined_bits |= static_cast<unsigned char>(bytes[offset]);
    if ((combined_bits & 0x8080808080808080) == 0) return true;
  }
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

}  // namespace penstock
