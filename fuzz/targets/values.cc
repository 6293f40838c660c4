// Input: any text, which is parsed as a value of every scalar type.

#include "base/json.h"
#include "columnar/convert.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

std::string FormatFirstValue(const Column& column) {
  std::string text;
  AppendPlainText(column, 0, text);
  return text;
}

void CheckRoundTrip(const Type& type, std::string_view text) {
  Batch batch;
  Field& field = batch.fields.emplace_back("v", Column(type));
  const bool is_accepted = AppendParsed(field.column, text);
  RequireProperty(field.column.size() == (is_accepted ? 1 : 0), "a rejected value appends nothing");
  if (!is_accepted) return;
  RequireValidBatch(batch);
  if (type.id == TypeId::kBlob) return;  // A blob is formatted with escapes.

  const std::string formatted_text = FormatFirstValue(field.column);
  Column reparsed_column(type);
  RequireProperty(AppendParsed(reparsed_column, formatted_text) &&
                      FormatFirstValue(reparsed_column) == formatted_text,
                  "a formatted value round-trips", FormatTypeName(type) + " " + formatted_text);
  if (type.id == TypeId::kNumeric) {
    NumericRange range;
    range.Add(field.column);
    RequireProperty(WidenField(field, range.InferType()), "a number fits its inferred type", text);
    RequireValidBatch(batch);
  }
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  const std::string_view text = input.remaining();
  for (auto id = std::to_underlying(TypeId::kBoolean); TypeId{id} < TypeId::kList; ++id) {
    if (TypeId{id} != TypeId::kDecimal) CheckRoundTrip({TypeId{id}}, text);
  }
  for (const Type& type :
       {MakeDecimalType(4, 2), MakeDecimalType(18, 0), MakeDecimalType(38, 10)}) {
    CheckRoundTrip(type, text);
  }

  RequireProperty(ParseJson(SerializeJson(std::string(text))).has_value(),
                  "any bytes make a valid JSON string");
  if (const auto document = ParseJson(text, LongNumberMode::kKeepRaw)) {
    const std::string serialized_json = SerializeJson(*document);
    const auto reparsed_document = ParseJson(serialized_json, LongNumberMode::kKeepRaw);
    RequireProperty(reparsed_document && SerializeJson(*reparsed_document) == serialized_json,
                    "a serialized document round-trips", serialized_json);
  }
}

}  // namespace penstock::fuzz
