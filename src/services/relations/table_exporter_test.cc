#include "services/relations/table_exporter.h"

#include <gtest/gtest.h>

#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class TableExporterTest : public testing::Test, public TestWorkspace {
 protected:
  Result<ExportResult> ExportOrders(const ExportOptions& options) {
    return exporter_.ExportTable(workspace, {.name = "staging.orders"}, options, {});
  }

  FakeEngine engine_;
  DuckdbService duckdb_{catalog, std::ref(engine_)};
  TableExporter exporter_{duckdb_};
};

TEST_F(TableExporterTest, EscapesFormulasUnlessDisabled) {
  for (int i = 0; i < 2; ++i) engine_.results.emplace_back(MakeTextBatch({"note"}, {{"=1+1"}}));
  const ExportResult result = ExportOrders({.path = "a.csv", .format = "csv"}).value();
  EXPECT_EQ(engine_.requests.at(0).sql, R"(FROM "staging"."orders")");
  EXPECT_EQ(result.row_count, 1);
  EXPECT_EQ(result.size_bytes, ReadWorkspaceFile("a.csv").size());
  EXPECT_TRUE(ReadWorkspaceFile("a.csv").contains("'=1+1"));
  ASSERT_TRUE(ExportOrders({.path = "a.csv", .format = "csv", .escape_formulas = false}));
  EXPECT_FALSE(ReadWorkspaceFile("a.csv").contains('\''));
}

TEST_F(TableExporterTest, KeepsTheExistingFileAfterAFailure) {
  WriteWorkspaceFile("a.csv", "original");
  engine_.results.emplace_back(MakeError(code::kQueryFailed, "Out of memory."));
  EXPECT_FALSE(ExportOrders({.path = "a.csv", .format = "csv"}));
  EXPECT_EQ(ReadWorkspaceFile("a.csv"), "original");
}

TEST_F(TableExporterTest, RejectsAReadOnlyParquetPathBeforeTheEngineWritesIt) {
  EXPECT_FALSE(ExportOrders({.path = ".penstock/a.parquet", .format = "parquet"}));
  EXPECT_TRUE(engine_.requests.empty());
}

TEST(ResolveExportFormat, PrefersTheRequestedFormatToTheExtension) {
  EXPECT_EQ(ResolveExportFormat(std::nullopt, "a.XLSX").value(), "xlsx");
  EXPECT_EQ(ResolveExportFormat("TSV", "a.csv").value(), "tsv");
  EXPECT_EQ(ResolveExportFormat(std::nullopt, "a").error().code, code::kUsage);
}

}  // namespace
}  // namespace penstock
