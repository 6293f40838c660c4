#include "formats/json/json_reader.h"

#include "formats/tabular/reader_test_support.h"

namespace penstock::tabular {
namespace {

using JsonReaderTest = RandomInputTest;

TEST_F(JsonReaderTest, RandomJsonIsFullyReadOrRejected) {
  const std::vector<std::string> values = {"1",
                                           "-0.5",
                                           "1e400",
                                           "NaN",
                                           "null",
                                           "true",
                                           "[]",
                                           "[1,null]",
                                           R"([{"a":1}])",
                                           "{}",
                                           R"({"a":[]})",
                                           R"({"A":1,"a":"x"})",
                                           "{",
                                           R"("\u00e9")",
                                           R"("")",
                                           R"("2030-01-02")",
                                           R"({"":null})",
                                           "99999999999999999999"};
  for (int i = 0; i < 3000; ++i) {
    std::string text;
    for (int record = 0; record < 1 + i % 3; ++record) {
      text +=
          i % 2 == 0 ? PickRandomItem(values) + "\n" : R"({"k":)" + PickRandomItem(values) + "}\n";
    }
    ExpectConsistentPasses(ReadJson({CreateMemoryInput(text)}, {.ignore_errors = i % 5 == 0}, {}),
                           text, accepted_count);
  }
  EXPECT_GT(accepted_count, 1000);
}

}  // namespace
}  // namespace penstock::tabular
