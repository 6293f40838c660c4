#include "results/result_writer.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "columnar/json_encoder.h"

namespace penstock {
namespace {

// A run of rows in one column, each with the value parsed from `text`.
struct RowGroupSpec {
  Type type;
  std::string text;
  ValueFormatter formatter = nullptr;
};

// Each case runs with a row count that is buffered in memory and with one that is streamed.
class Widening : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override { fs::create_directories(path_); }
  void TearDown() override { fs::remove_all(path_); }

  // Returns the stored column's type, followed by each group's value as JSON.
  std::vector<std::string> WriteAndReadBack(const std::vector<RowGroupSpec>& groups) {
    ResultWriter writer(parquet_, OpenDirectory(), {}, [](int64_t) { return Result<>(); });
    for (const RowGroupSpec& group : groups) {
      Batch batch;
      batch.fields.push_back({"v", Column(group.type), group.formatter});
      Column& column = batch.fields[0].column;
      for (size_t row = 0; row < GetParam(); ++row) {
        if (group.type.id == TypeId::kNull) {
          column.AppendNull();
        } else {
          EXPECT_TRUE(AppendParsed(column, group.text));
        }
      }
      EXPECT_TRUE(writer.Write(batch));
      EXPECT_EQ(batch.row_count(), 0U);
    }
    const WrittenResult written_result = writer.Finish().value();
    warning_count_ = written_result.schema.warnings.size();

    std::vector<std::string> actual = {FormatTypeName(written_result.schema.types[0])};
    size_t rows = 0;
    const auto consume = [&](const Batch& batch) {
      const Column& column = batch.fields[0].column;
      EXPECT_EQ(column.type(), written_result.schema.types[0]);
      for (size_t row = 0; row < column.size(); ++row) {
        if (++rows % GetParam() == 0) AppendJsonValue(column, row, actual.emplace_back());
      }
      return true;
    };
    EXPECT_TRUE(ReadResult(parquet_, OpenDirectory(), written_result.projection,
                           written_result.part_count, consume));
    EXPECT_EQ(rows, GetParam() * groups.size());
    return actual;
  }

  size_t warning_count() const { return warning_count_; }

 private:
  Fd OpenDirectory() const { return OpenFile(path_, O_RDONLY).value(); }

  // DuckDB would interpret this name as a glob pattern and a Hive partition.
  fs::path path_ = fs::temp_directory_path() / ("penstock-[x]-k=v-" + GenerateRandomHex(6));
  ParquetIo parquet_;
  size_t warning_count_ = 0;
};

using Strings = std::vector<std::string>;

TEST_P(Widening, ConvertsEarlierRowsToFinalType) {
  EXPECT_EQ(
      WriteAndReadBack({{{TypeId::kNull}}, {{TypeId::kInt32}, "4"}, {{TypeId::kDouble}, "4.5"}}),
      (Strings{"DOUBLE", "null", "4.0", "4.5"}));
  EXPECT_EQ(warning_count(), 0U);
}

TEST_P(Widening, FallsBackToTextIfEarlierValueWouldBeRounded) {
  EXPECT_EQ(WriteAndReadBack({{{TypeId::kInt64}, "9007199254740993"}, {{TypeId::kDouble}, "0.5"}}),
            (Strings{"VARCHAR", "\"9007199254740993\"", "\"0.5\""}));
  EXPECT_EQ(warning_count(), 1U);
}

TEST_P(Widening, DecimalPrecisionIncludesEarlierRows) {
  EXPECT_EQ(WriteAndReadBack({{{TypeId::kInt64}, "123456"}, {{TypeId::kNumeric}, "1e-2"}}),
            (Strings{"DECIMAL(8,2)", "123456.00", "0.01"}));
}

TEST_P(Widening, TextFallbackUsesSourceFormatter) {
  const ValueFormatter format_yes = [](const Column&, size_t, std::string& out) { out += "yes"; };
  EXPECT_EQ(WriteAndReadBack({{{TypeId::kInt64}, "1", format_yes}, {{TypeId::kText}, "maybe"}}),
            (Strings{"VARCHAR", "\"yes\"", "\"maybe\""}));
}

INSTANTIATE_TEST_SUITE_P(Rows, Widening, testing::Values(3, 70'000));

}  // namespace
}  // namespace penstock
