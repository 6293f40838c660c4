// Input: one byte for the type kind, one for the array and binary flags, two for the type modifier,
// then values separated by `~`.

#include "connectors/pg/decoder.h"
#include "support.h"

namespace penstock::fuzz {

void RunFuzzTarget(FuzzInput input) {
  using namespace connectors::pg;
  SourceType type{.kind = input.ConsumeEnum(Kind::kUnsupported)};
  const uint8_t format_flags = input.ConsumeByte();
  const int precision = input.ConsumeByte();
  type.modifier = precision << 16 | input.ConsumeByte();
  type.is_array = (format_flags & 1) != 0;
  Decoder decoder(type, (format_flags & 2) != 0 && type.HasBinaryDecoder());
  Batch batch;
  Field& field = batch.fields.emplace_back(decoder.MakeField("v"));
  for (size_t row_count = 1; !input.empty(); ++row_count) {
    const std::string_view value = input.ConsumeUntil('~');
    // A separate allocation lets AddressSanitizer detect a read past the end of the value.
    const std::vector<char> value_copy(value.begin(), value.end());
    if (value == "N") {
      field.column.AppendNull();
    } else if (!decoder.Append(field, {value_copy.data(), value_copy.size()})) {
      return;
    }
    RequireProperty(batch.row_count() == row_count, "each value makes one row");
  }
  RequireValidBatch(batch);
}

}  // namespace penstock::fuzz
