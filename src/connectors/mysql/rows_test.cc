#include "connectors/mysql/rows.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "columnar/json_encoder.h"

namespace penstock::connectors::mysql {
namespace {

MYSQL_FIELD MakeField(enum_field_types type, unsigned long length = 0, unsigned decimals = 0) {
  static char name[] = "v";
  return {.name = name, .length = length, .decimals = decimals, .charsetnr = 45, .type = type};
}

// Returns the JSON of the row's only value, or the error code.
std::string DecodeToJson(const MYSQL_FIELD& field, std::string_view hex) {
  RowDecoder decoder({&field, 1});
  if (const auto append_result = decoder.AppendRow(*DecodeHex(hex)); !append_result)
    return append_result.error().code;
  std::string json;
  AppendJsonValue(decoder.batch().fields[0].column, 0, json);
  return json;
}

TEST(RowDecoder, RejectsTruncatedAndOversizedRows) {
  const std::vector<std::pair<MYSQL_FIELD, std::string>> rows = {
      {MakeField(MYSQL_TYPE_LONGLONG), "00000100000000000000"},
      {MakeField(MYSQL_TYPE_VAR_STRING), "0000fc02006869"},
      {MakeField(MYSQL_TYPE_VAR_STRING), "0000fe02000000000000006869"},
      {MakeField(MYSQL_TYPE_DATETIME), "000007ef070506070809"},
      {MakeField(MYSQL_TYPE_TIME), "0000080104000000041e00"}};
  for (const auto& [field, hex] : rows) {
    EXPECT_NE(DecodeToJson(field, hex), code::kQueryFailed) << hex;
    EXPECT_EQ(DecodeToJson(field, hex + "00"), code::kQueryFailed) << hex;
    for (size_t size = 0; size < hex.size(); size += 2) {
      EXPECT_EQ(DecodeToJson(field, hex.substr(0, size)), code::kQueryFailed) << hex << " " << size;
    }
  }
  EXPECT_EQ(DecodeToJson(MakeField(MYSQL_TYPE_BLOB), "0000feffffffffffffffff"), code::kQueryFailed);
}

TEST(RowDecoder, PreservesValuesOutsideTheDeclaredType) {
  const MYSQL_FIELD decimal = MakeField(MYSQL_TYPE_NEWDECIMAL, 5, 2);
  EXPECT_EQ(DecodeToJson(decimal, "000005" + EncodeHex("-1.25")), "-1.25");
  EXPECT_EQ(DecodeToJson(decimal, "000005" + EncodeHex("12.25")), "\"12.25\"");
  EXPECT_EQ(DecodeToJson(decimal, "000005" + EncodeHex("1.255")), "\"1.255\"");
  EXPECT_EQ(DecodeToJson(decimal, "000001" + EncodeHex("7")), "7.00");
  EXPECT_EQ(DecodeToJson(MakeField(MYSQL_TYPE_VAR_STRING), "000001ff"), R"("\\xff")");
  EXPECT_EQ(DecodeToJson(MakeField(MYSQL_TYPE_DATE), "000004ef07ff01"), "\"2031-255-01\"");
}

}  // namespace
}  // namespace penstock::connectors::mysql
