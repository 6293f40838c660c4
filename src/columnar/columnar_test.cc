#include <gtest/gtest.h>

#include <bit>
#include <chrono>
#include <random>

#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/json_encoder.h"
#include "columnar/json_text.h"
#include "columnar/number.h"

namespace penstock {
namespace {

using enum TypeId;

Column MakeColumn(const Type& type, std::initializer_list<std::string_view> texts) {
  Column column(type);
  for (const std::string_view text : texts) EXPECT_TRUE(AppendParsed(column, text)) << text;
  return column;
}

std::string EncodeAsJson(const Column& column) {
  std::string out;
  for (size_t row = 0; row < column.size(); ++row) {
    if (row > 0) out += ' ';
    AppendJsonValue(column, row, out);
  }
  return out;
}

std::string EncodeAsJson(const std::optional<Column>& column) {
  return column ? EncodeAsJson(*column) : "rejected";
}

struct ParseCase {
  Type type;
  std::string_view text;
  std::string_view json;  // Empty if parsing `text` as `type` must fail.
};

const std::vector<ParseCase> kCases = {
    {{kBoolean}, "t", "true"},
    {{kBoolean}, "2", ""},
    {{kInt8}, "-128", "-128"},
    {{kInt8}, "128", ""},
    {{kUInt8}, "-1", ""},
    {{kInt32}, "1.5", ""},
    {{kInt32}, "1.0e3", "1000"},
    {{kInt64}, "9007199254740991", "9007199254740991"},
    {{kInt64}, "-9007199254740992", R"("-9007199254740992")"},
    {{kUInt64}, "18446744073709551615", R"("18446744073709551615")"},
    {{kInt128},
     "-170141183460469231731687303715884105728",
     R"("-170141183460469231731687303715884105728")"},
    {{kFloat}, "0.1", "0.1"},
    {{kFloat}, "16777217", ""},
    {{kDouble}, "100000", "100000.0"},
    {{kDouble}, "0.10000000000000001", "0.1"},
    {{kDouble}, "9007199254740993", ""},
    {{kDouble}, "1e400", ""},
    {{kDouble}, "5e-324", "5e-324"},
    {{kDouble}, "-Infinity", R"("-Infinity")"},
    {{kDouble}, "nan", R"("NaN")"},
    {MakeDecimalType(9, 3), "0", "0.000"},
    {MakeDecimalType(12, 5), "-0.00007", "-0.00007"},
    {MakeDecimalType(5, 2), "1.005", ""},
    {MakeDecimalType(5, 2), "1000", ""},
    {MakeDecimalType(5, 2), "1200e-3", "1.20"},
    {MakeDecimalType(38, 18), "12.5", "12.500000000000000000"},
    {MakeDecimalType(20, 2), "123456789012345678.91", R"("123456789012345678.91")"},
    {MakeDecimalType(16, 1), "123456789012345.6", R"("123456789012345.6")"},
    {{kNumeric}, "+.50", "0.5"},
    {{kNumeric}, "1e60", R"("1e60")"},
    {{kNumeric}, "NaN", R"("NaN")"},
    {{kNumeric}, "1e", ""},
    {{kDate}, "2000-02-29", R"("2000-02-29")"},
    {{kDate}, "1900-02-29", ""},
    {{kDate}, "2019-00-15", ""},
    {{kDate}, "0300-02-03 BC", R"("-0299-02-03")"},
    {{kDate}, "12345-01-01", R"("+12345-01-01")"},
    {{kDate}, "-infinity", R"("-infinity")"},
    {{kTime}, "24:00:00", R"("24:00:00")"},
    {{kTime}, "24:00:01", ""},
    {{kTime}, "07:08:09.1234567", ""},
    {{kTimestamp}, "1969-12-31 23:59:59.999999", R"("1969-12-31T23:59:59.999999")"},
    {{kTimestamp}, "2031-05-06 07:08:09Z", ""},
    {{kTimestamp}, "294276-01-01 00:00:00", ""},
    {{kTimestampNs}, "2031-05-06T07:08:09.123456789000", R"("2031-05-06T07:08:09.123456789")"},
    {{kTimestampNs}, "2300-01-01", ""},
    {{kTimestampTz}, "2031-05-06 01:00:00+05:45", R"("2031-05-05T19:15:00Z")"},
    {{kTimestampTz}, "0001-01-01 00:00:00+00 BC", R"("0000-01-01T00:00:00Z")"},
    {{kTimestampTz}, "infinity", R"("infinity")"},
    {{kInterval}, "-100:30:00", R"("PT-100H-30M")"},
    {{kInterval}, "1 year 2 mons -3 days +00:00:00.000001", R"("P1Y2M-3DT0.000001S")"},
    {{kInterval}, "-P1DT0.5S", R"("P-1DT-0.5S")"},
    {{kInterval}, "00:00:00", R"("PT0S")"},
    {{kInterval}, "P1.5D", ""},
    {{kInterval}, "P9999999999D", ""},
    {{kUuid}, "00112233-4455-6677-8899-AABBCCDDEEFF", R"("00112233-4455-6677-8899-aabbccddeeff")"},
    {{kText}, "a\"\n\xC3\xA9", "\"a\\\"\\n\xC3\xA9\""},
    {{kText}, "\xFF", ""},
    {{kBlob}, "\xFF!", R"("\\xff21")"},
    {{kJson},
     R"({"a": [1, 9007199254740993, 0.30000000000000004, 1.00000000000000000001, 1e999, NaN]})",
     R"({"a":[1,"9007199254740993",0.30000000000000004,"1.00000000000000000001","1e999","NaN"]})"},
    {{kJson}, R"(["\ud83d\udc22", " 1 ", {}])", R"(["\ud83d\udc22"," 1 ",{}])"},
    {{kJson}, R"("\ud83d")", ""},
    {{kJson}, "[1,]", ""},
    {{kJson}, "01", ""},
};

TEST(Values, AreParsedAndEncodedLosslesslyOrRejected) {
  for (const auto& [type, text, json] : kCases) {
    Column column(type);
    EXPECT_EQ(AppendParsed(column, text), !json.empty()) << text;
    EXPECT_EQ(EncodeAsJson(column), json) << text;
  }
}

TEST(Values, RoundTripThroughBothTextFormats) {
  for (const auto& [type, text, json] : kCases) {
    if (json.empty() || type.id == kBlob) continue;
    for (const ValueFormatter formatter : {AppendPlainText, AppendCellText}) {
      const auto printed = ConvertColumn(MakeColumn(type, {text}), {kText}, formatter);
      EXPECT_EQ(EncodeAsJson(ConvertColumn(*printed, type)), json);
    }
  }
}

TEST(Values, RandomDoublesRoundTrip) {
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 5000; ++i) {
    const auto value = std::bit_cast<double>(random());
    std::string text;
    AppendShortestFloat(value, text);
    if (text != "NaN") {
      ASSERT_EQ(ParseExactDouble(text), value) << text;
    }
  }
}

TEST(Calendar, MatchesStdChrono) {
  for (int days = -1'000'000; days < 1'000'000; days += 37) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = ConvertDaysToCivil(days);
    ASSERT_EQ(date.year, static_cast<int>(expected.year()));
    ASSERT_EQ(date.month, static_cast<unsigned>(expected.month()));
    ASSERT_EQ(date.day, static_cast<unsigned>(expected.day()));
    ASSERT_EQ(ConvertCivilToDays(date), days);
  }
}

TEST(ConvertColumn, RejectsLossyConversions) {
  EXPECT_EQ(EncodeAsJson(ConvertColumn(MakeColumn({kInt64}, {"4"}), {kDouble})), "4.0");
  EXPECT_EQ(EncodeAsJson(ConvertColumn(MakeColumn({kInt64}, {"9007199254740993"}), {kDouble})),
            "rejected");
  EXPECT_EQ(EncodeAsJson(ConvertColumn(MakeColumn({kInt64}, {"300"}), {kInt8})), "rejected");
  EXPECT_EQ(EncodeAsJson(ConvertColumn(MakeColumn({kDouble}, {"0.125"}), MakeDecimalType(9, 2))),
            "rejected");
  EXPECT_EQ(EncodeAsJson(ConvertColumn(MakeColumn({kDate}, {"2031-05-06"}), {kTimestamp})),
            R"("2031-05-06T00:00:00")");
}

TEST(ConvertColumn, WidensToTextAndThenToBytes) {
  Field field{"n", MakeColumn(MakeDecimalType(4, 2), {"12.5"})};
  field.column.AppendNull();
  AppendParsedOrWiden(field, "n/a");
  EXPECT_EQ(EncodeAsJson(field.column), R"("12.50" null "n/a")");
  AppendParsedOrWiden(field, "\xFF");
  EXPECT_EQ(EncodeAsJson(field.column), R"("\\x31322e3530" null "\\x6e2f61" "\\xff")");
}

TEST(ConvertColumn, ConvertsNestedValuesRecursively) {
  const auto make_nested_type = [](const Type& leaf) {
    const Type map{.id = kMap, .children = {{kInt32}, MakeListType(leaf)}};
    return Type{.id = kStruct, .children = {map}, .names = {"m"}};
  };
  Column column(make_nested_type({kNumeric}));
  column.AppendNull();
  Column& map = column.child();
  map.child(0).Append<int32_t>(7);
  map.child(1).child().AppendBytes("1.5");
  map.child(1).child().AppendNull();
  map.child(1).FinishNestedValue();
  map.FinishNestedValue();
  column.FinishNestedValue();
  EXPECT_EQ(EncodeAsJson(ConvertColumn(column, make_nested_type(MakeDecimalType(4, 2)))),
            R"(null {"m":{"7":[1.50,null]}})");
}

TEST(NumericRange, InfersTypeThatRepresentsEveryValue) {
  const auto infer_type_name = [](std::initializer_list<std::string_view> texts) {
    NumericRange range;
    range.Add(MakeColumn({kNumeric}, texts));
    return FormatTypeName(range.InferType());
  };
  EXPECT_EQ(infer_type_name({"7", "-0.0625", "1.5e2"}), "DECIMAL(7,4)");
  EXPECT_EQ(infer_type_name({"1e36", "1.5000"}), "DECIMAL(38,1)");
  EXPECT_EQ(infer_type_name({"1e60"}), "VARCHAR");
  EXPECT_EQ(infer_type_name({"1", "NaN"}), "VARCHAR");
}

TEST(ListNames, SuffixesDoNotCollideWithLaterNames) {
  std::vector<std::string> names = {"k", "k", "K", "k_1", ""};
  EXPECT_EQ(MakeNamesUnique(names).size(), 3);
  EXPECT_EQ(names, (std::vector<std::string>{"k", "k_2", "K_3", "k_1", "column_5"}));
}

TEST(JsonText, EncodesAsStringAboveDepthLimit) {
  const std::string nested_json = std::string(500, '[') + std::string(500, ']');
  std::string out;
  AppendJsonText(nested_json, out);
  EXPECT_EQ(out, '"' + nested_json + '"');
}

TEST(RecordEncoder, TruncatesAtRowBoundary) {
  Batch batch;
  batch.fields.push_back({"a", MakeColumn({kInt32}, {"1", "2", "3"})});
  const std::vector<std::string> names = {"a"};
  const auto encode_records = [&](size_t rows, size_t bytes) {
    RecordEncoder encoder(names, rows, bytes);
    const bool is_complete = encoder.Add(batch);
    const bool is_byte_limited = encoder.is_byte_limit_reached();
    return std::move(encoder).Finish() + (is_complete ? "" : is_byte_limited ? " bytes" : " rows");
  };
  EXPECT_EQ(encode_records(3, 25), R"([{"a":1},{"a":2},{"a":3}])");
  EXPECT_EQ(encode_records(3, 24), R"([{"a":1},{"a":2}] bytes)");
  EXPECT_EQ(encode_records(1, 99), R"([{"a":1}] rows)");
}

}  // namespace
}  // namespace penstock
