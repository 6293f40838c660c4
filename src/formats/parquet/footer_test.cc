#include "formats/parquet/footer.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace penstock::parquet_files {
namespace {

// A FileMetaData whose schema has one column, `p`, a DECIMAL(40,2) of 17 bytes.
std::string BuildMetadata() {
  return *DecodeHex(
      "1504192c"                          // version = 2, and a schema of two elements
      "480172150200"                      // name = "r", num_children = 1
      "150e15221502180170250a1504155000"  // The column
      "00");
}

TEST(Footer, ReadsADecimal) {
  const auto footer = ParseFooter(BuildMetadata(), "x.parquet");
  ASSERT_TRUE(footer);
  ASSERT_EQ(footer->leaves.size(), 1);
  const Leaf& leaf = footer->leaves[0];
  EXPECT_EQ(leaf.physical_type, PhysicalType::kFixedLengthByteArray);
  EXPECT_EQ(leaf.annotation, Annotation::kDecimal);
  EXPECT_EQ(leaf.precision, 40);
  EXPECT_EQ(leaf.scale, 2);
}

TEST(Footer, RejectsEveryTruncation) {
  const std::string metadata = BuildMetadata();
  for (size_t size = 0; size < metadata.size(); ++size) {
    EXPECT_FALSE(ParseFooter(metadata.substr(0, size), "x.parquet")) << size;
  }
}

TEST(Footer, RejectsDeepNestingAndHugeCounts) {
  EXPECT_FALSE(ParseFooter(std::string(1'000'000, '\x1c'), "x.parquet"));
  EXPECT_FALSE(ParseFooter(*DecodeHex("29fcffffffffffffffff7f00"), "x.parquet"));
}

}  // namespace
}  // namespace penstock::parquet_files
