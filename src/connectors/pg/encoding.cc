#include "connectors/pg/encoding.h"

#include <iconv.h>

#include "base/handle.h"
#include "base/text.h"
#include "columnar/convert.h"

namespace penstock::connectors::pg {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";
// The maximum number of UTF-8 bytes for one byte of any server encoding.
constexpr size_t kMaxExpansion = 4;

std::string GetIconvName(std::string_view encoding) {
  if (encoding == "UTF8" || encoding == "SQL_ASCII") return "UTF-8";
  if (encoding == "EUC_JIS_2004") return "EUC-JISX0213";
  if (encoding == "LATIN9") return "LATIN-9";
  if (encoding.starts_with("WIN")) return ReplaceAll(encoding, "WIN", "CP");
  return ReplaceAll(ReplaceAll(encoding, "KOI8", "KOI8-"), "_", "-");
}

}  // namespace

std::string DecodeLossy(std::string_view bytes, std::string_view encoding) {
  if ((encoding == "UTF8" || encoding == "SQL_ASCII") && IsUtf8(bytes)) return std::string(bytes);
  iconv_t descriptor = iconv_open("UTF-8", GetIconvName(encoding).c_str());
  // Every server encoding extends ASCII.
  if (descriptor == reinterpret_cast<iconv_t>(-1)) descriptor = iconv_open("UTF-8", "ASCII");
  const Handle<void, iconv_close> converter(descriptor);

  std::string text(bytes.size() * kMaxExpansion, '\0');
  char* input = const_cast<char*>(bytes.begin());
  char* output = text.data();
  size_t input_bytes = bytes.size();
  size_t output_bytes = text.size();
  while (input_bytes > 0) {
    iconv(converter.get(), &input, &input_bytes, &output, &output_bytes);
    // Flush the converter: WIN1255 and WIN1258 buffer a character in case a combining mark follows.
    iconv(converter.get(), nullptr, nullptr, &output, &output_bytes);
    if (input_bytes == 0) break;
    output += kReplacement.copy(output, kReplacement.size());
    output_bytes -= kReplacement.size();
    ++input;
    --input_bytes;
  }
  text.resize(text.size() - output_bytes);
  return text;
}

}  // namespace penstock::connectors::pg
