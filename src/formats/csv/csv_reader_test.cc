#include "formats/csv/csv_reader.h"

#include "formats/tabular/grid.h"
#include "formats/tabular/reader_test_support.h"

namespace penstock::tabular {
namespace {

using CsvReaderTest = RandomInputTest;

TEST_F(CsvReaderTest, RandomCsvIsFullyReadOrRejected) {
  const std::vector<std::string> fragments = {
      ",",    ";",    "\t",  "\n",   "\r\n",           "\r", "\"", "\\", " ", "a", "1", "#",
      "\xFF", "\"\"", "0.5", "sep=", std::string(1, 0)};
  for (int i = 0; i < 3000; ++i) {
    const std::string text = BuildRandomText(fragments, 14);
    const Options options{
        .comment = i % 5 == 0 ? "#" : "", .null_padding = i % 2 == 0, .ignore_errors = i % 3 == 0};
    ExpectConsistentPasses(ReadGrid({CreateMemoryInput(text)}, options, OpenCsv, {}), text,
                           accepted_count);
  }
  EXPECT_GT(accepted_count, 1000);
}

TEST_F(CsvReaderTest, RandomLiteralsConvertToTheInferredType) {
  const std::vector<std::string> fragments = {
      "1", "0",    "12",  "234", "2030", "9007199254740993", ".", ",",       "-",     "+",  "/",
      ":", " ",    "e",   "e9",  "(",    "2030-01-02",       ")", "Z",       "10:30", "PM", "Jan",
      "$", "true", "NaN", "inf", "e400", "01/02/2030",       "T", "infinity"};
  for (int i = 0; i < 120; ++i) {
    std::string text;
    std::vector<Input> row_files;
    for (int row = 0; row < 1 + i % 3; ++row) {
      std::string line;
      for (int column = 0; column < 200; ++column)
        line += BuildRandomText(fragments, 1 + column % 5) + ";";
      text += line + "\n";
      row_files.push_back(CreateMemoryInput(line));
    }
    Options options{.delimiter = ";", .header = false, .decimal_mark = "\0.,"[i / 3 % 3]};
    if (i % 4 == 0) options.time_formats = {"%d/%m/%Y"};
    ExpectConsistentPasses(ReadGrid({CreateMemoryInput(text)}, options, OpenCsv, {}), text,
                           accepted_count);
    ExpectConsistentPasses(ReadGrid(row_files, options, OpenCsv, {}), text, accepted_count);
  }
  EXPECT_EQ(accepted_count, 240);
}

}  // namespace
}  // namespace penstock::tabular
