#include "connectors/pg/decoder.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "columnar/json_encoder.h"

namespace penstock::connectors::pg {
namespace {

using enum Kind;

constexpr int MakeNumericModifier(int precision, int scale) {
  return (precision << 16 | scale) + 4;
}

// Returns the column's type name, followed by the JSON of each value.
std::string DecodeValues(const SourceType& type, bool is_binary,
                         const std::vector<std::string>& values) {
  Decoder decoder(type, is_binary);
  Field field = decoder.MakeField("c");
  for (const std::string& value : values) {
    if (!decoder.Append(field, is_binary ? DecodeHex(ReplaceAll(value, " ", "")).value() : value)) {
      return "malformed";
    }
  }
  const bool is_unconstrained_numeric = field.column.type().id == TypeId::kNumeric;
  std::string out = is_unconstrained_numeric ? "numeric" : FormatTypeName(field.column.type());
  for (size_t row = 0; row < field.column.size(); ++row) {
    AppendJsonValue(field.column, row, out += ' ');
  }
  return out;
}

using Case = std::tuple<SourceType, std::vector<std::string>, const char*>;

TEST(Decoder, ReadsBinary) {
  const Case cases[] = {
      {{kBoolean}, {"01", "00"}, "BOOLEAN true false"},
      {{kInt16}, {"8000"}, "SMALLINT -32768"},
      {{kInt32}, {"000001"}, "malformed"},
      {{kInt64}, {"7fffffffffffffff"}, R"(BIGINT "9223372036854775807")"},
      {{kOid}, {"ffffffff"}, "UINTEGER 4294967295"},
      {{kDouble}, {"3ff8000000000000", "7ff8000000000000"}, R"(DOUBLE 1.5 "NaN")"},
      {{kNumeric, MakeNumericModifier(12, 5)},
       {"0000 0000 0000 0005", "0001 fffe 4000 0005 1b58"},
       "DECIMAL(12,5) 0.00000 -0.00007"},
      {{kNumeric, MakeNumericModifier(38, 0)},
       {"0001 0009 0000 0000 0063"},
       R"(DECIMAL(38,0) "99000000000000000000000000000000000000")"},
      {{kNumeric, MakeNumericModifier(6, 1)},
       {"0002 0000 0000 0001 0002 1388", "0000 0000 c000 0000", "0000 0000 0000 0001"},
       R"(VARCHAR "2.5" "NaN" "0.0")"},
      {{kNumeric, MakeNumericModifier(2, 0)}, {"0001 0000 0000 0000 0064"}, R"(VARCHAR "100")"},
      {{kNumeric},
       {"0001 ffff 0000 0004 0271", "0000 0000 f000 0000"},
       R"(numeric 0.0625 "-Infinity")"},
      {{kNumeric}, {"0002 0000 0000 0000 0001"}, "malformed"},
      {{kNumeric}, {"0001 0000 0000 0000 2710"}, "malformed"},
      {{kMoney, 2}, {"ffffffffffffff9b"}, "DECIMAL(19,2) -1.01"},
      {{kDate}, {"00000000", "80000000"}, R"(DATE "2000-01-01" "-infinity")"},
      {{kTime}, {"ffffffffffffffff"}, "malformed"},
      {{kTimestamp},
       {"0000000000000001", "7fffff5bb3b29fff"},
       R"(VARCHAR "2000-01-01 00:00:00.000001" "294276-12-31 23:59:59.999999")"},
      {{kInterval},
       {"0000000000000001 ffffffff 0000000e", "7fffffffffffffff 7fffffff 7fffffff"},
       R"(VARCHAR "1 year 2 mons -1 days +00:00:00.000001" "infinity")"},
      {{kUuid},
       {"80000000000000010000000000000002"},
       R"(UUID "80000000-0000-0001-0000-000000000002")"},
      {{kJsonb}, {"01 5b315d"}, "JSON [1]"},
      {{kJsonb}, {"02 5b315d"}, "malformed"},
      {{kText}, {"61", "ff", "62"}, R"(BLOB "\\x61" "\\xff" "\\x62")"},
  };
  for (const auto& [type, values, expected] : cases)
    EXPECT_EQ(DecodeValues(type, true, values), expected);
}

TEST(Decoder, ReadsText) {
  const Case cases[] = {
      {{kBytea}, {"\\x00ff"}, R"(BLOB "\\x00ff")"},
      {{kMoney, 2}, {"-$1,234.50", "(1.234,50 €)"}, "DECIMAL(19,2) -1234.50 -1234.50"},
      {{kText, -1, true},
       {"{}", R"({NULL,"NULL","a,\"b"})"},
       R"(VARCHAR[] [] [null,"NULL","a,\"b"])"},
      {{kInt32, -1, true}, {"{}", "{{1},{NULL}}"}, "INTEGER[][] [] [[1],[null]]"},
      {{kText, -1, true}, {R"({"a b",""})", "{{p}}"}, R"(VARCHAR "{\"a b\",\"\"}" "{{p}}")"},
      {{kBoolean, -1, true}, {"{t}", "[0:0]={f}"}, R"(VARCHAR "{t}" "[0:0]={f}")"},
      {{kDouble, -1, true}, {"{1e+15,0.0001,4}", "{1"}, R"(VARCHAR "{1e+15,0.0001,4}" "{1")"},
  };
  for (const auto& [type, values, expected] : cases)
    EXPECT_EQ(DecodeValues(type, false, values), expected);
}

TEST(Decoder, AppendsArbitraryBytesAtomically) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must be reproducible.
  std::mt19937 random(11);
  for (int iteration = 0; iteration < 20'000; ++iteration) {
    const SourceType type = {static_cast<Kind>(random() % std::to_underlying(kPrintedText)),
                             MakeNumericModifier(1 + iteration % 38, iteration % 2),
                             iteration % 4 == 0};
    Decoder decoder(type, !type.is_array);
    Field field = decoder.MakeField("c");
    std::string bytes(random() % 9 * 2, '\0');
    for (char& c : bytes) c = std::string_view("\0\0\0\1\2{}\",\\\xff", 11)[random() % 11];
    const bool is_appended = decoder.Append(field, bytes);
    ASSERT_EQ(field.column.size(), is_appended ? 1 : 0) << EncodeHex(bytes);
  }
}

}  // namespace
}  // namespace penstock::connectors::pg
