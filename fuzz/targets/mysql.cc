// Input: one byte for the column count, four bytes per column, then row packets separated by `~`.

#include "connectors/mysql/rows.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

MYSQL_FIELD ConsumeField(FuzzInput& input) {
  static char name[] = "v";
  MYSQL_FIELD field{.name = name};
  field.type = static_cast<enum_field_types>(input.ConsumeByte());
  field.length = input.ConsumeByte();
  field.decimals = input.ConsumeByte();
  field.flags = input.ConsumeByte();
  field.org_name_length = field.flags & 1;
  field.charsetnr = (field.flags & BINARY_FLAG) != 0 ? 63 : 45;
  return field;
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  std::vector<MYSQL_FIELD> fields(input.ConsumeByte() % 8 + 1);
  for (MYSQL_FIELD& field : fields) field = ConsumeField(input);
  connectors::mysql::RowDecoder decoder(fields);
  for (size_t row_count = 1; !input.empty(); ++row_count) {
    const std::string_view packet = input.ConsumeUntil('~');
    // A separate allocation lets AddressSanitizer detect a read past the end of the packet.
    const std::vector<char> packet_copy(packet.begin(), packet.end());
    if (!decoder.AppendRow({packet_copy.data(), packet_copy.size()})) return;
    RequireProperty(decoder.batch().row_count() == row_count, "each packet makes one row");
  }
  RequireValidBatch(decoder.batch());
}

}  // namespace penstock::fuzz
