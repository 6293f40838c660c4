#include "services/relations/table_exporter.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "formats/tabular/text_writer.h"
#include "formats/xlsx/cell_format.h"
#include "formats/xlsx/sheet_writer.h"
#include "results/parquet_type.h"
#include "results/table_buffer.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

using tabular::TextFormat;

const std::map<std::string, TextFormat> kTextFormats = {{"csv", TextFormat::kCsv},
                                                        {"tsv", TextFormat::kTsv},
                                                        {"json", TextFormat::kJson},
                                                        {"jsonl", TextFormat::kJsonLines},
                                                        {"ndjson", TextFormat::kJsonLines}};

// Counts rows and reports progress, then forwards each batch to `writer`.
class ProgressSink final : public BatchSink {
 public:
  ProgressSink(BatchSink& writer, const Context& context) : writer_(writer), context_(context) {}

  Result<> Write(Batch& batch) override {
    row_count_ += batch.row_count();
    context_.ReportProgress({.completed_count = row_count_, .unit = "rows"});
    return writer_.Write(batch);
  }

  uint64_t row_count() const { return row_count_; }

 private:
  BatchSink& writer_;
  const Context& context_;
  uint64_t row_count_ = 0;
};

// The inputs of one `ExportTable` call. Its functions do not set `ExportResult::size_bytes`.
struct ExportJob {
  Result<ExportResult> StreamRows(BatchSink& writer) const {
    ProgressSink sink(writer, context);
    QueryOutcome outcome = TRY(
        duckdb.ExecuteQuery(workspace, {.sql = "FROM " + table.FormatQuotedName()}, sink, context));
    return ExportResult{.row_count = sink.row_count(), .warnings = std::move(outcome.warnings)};
  }

  Result<ExportResult> WriteText() const {
    StagedFile file = TRY(directory.StageFile(options.path));
    tabular::TextWriter writer(file.fd(), kTextFormats.at(options.format), options.escape_formulas);
    ExportResult result = TRY(StreamRows(writer));
    std::ranges::move(TRY(writer.Finish()), std::back_inserter(result.warnings));
    TRY(file.Commit());
    return result;
  }

  Result<ExportResult> WriteWorkbook() const {
    if (table.row_count >= xlsx::kMaxRows) return xlsx::MakeRowLimitError();
    StagedFile file = TRY(directory.StageFile(options.path));
    const StagedFile scratch_file = TRY(directory.StageFile(options.path));
    xlsx::SheetWriter writer(scratch_file.fd());
    ExportResult result = TRY(StreamRows(writer));
    std::ranges::move(TRY(writer.Finish(table.name, file.fd(), context)),
                      std::back_inserter(result.warnings));
    TRY(file.Commit());
    return result;
  }

  // The engine writes the file, with 128-bit integers cast to `hugeint_type`.
  Result<ExportResult> CopyToParquet(const ResultSchema& schema, const Type& hugeint_type) const {
    ExportResult result;
    std::vector<std::string> expressions;
    for (size_t i = 0; i < schema.names.size(); ++i) {
      const std::string name = QuoteByDoubling(schema.names[i], '"');
      const Type lossless_type = GetLosslessParquetType(schema.types[i], hugeint_type);
      if (lossless_type == schema.types[i]) {
        expressions.push_back(name);
        continue;
      }
      const std::string type_name = FormatTypeName(lossless_type);
      expressions.push_back(Format("CAST({0} AS {1}) AS {0}", name, type_name));
      if (lossless_type.id == TypeId::kDecimal) continue;
      result.warnings.push_back(
          Format("Column {} is written as {}, which Parquet stores losslessly.", name, type_name));
    }
    const DuckdbQuery query{
        .sql = Format("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet, USE_TMP_FILE true)",
                      JoinStrings(expressions, ", "), table.FormatQuotedName(),
                      QuoteByDoubling(options.path.native(), '\''))};
    TableBuffer copy_output;
    TRY(duckdb.ExecuteQuery(workspace, query, copy_output, context));
    if (copy_output.row_count() == 1) {
      const Column& count_column = copy_output.batches()[0].fields[0].column;
      if (count_column.type().id == TypeId::kInt64) result.row_count = count_column.Get<int64_t>(0);
    }
    return result;
  }

  Result<ExportResult> WriteParquet() const {
    TRY(directory.StageFile(options.path));  // Rejects the same paths as the other formats.
    const ResultSchema schema = TRY(ReadTableSchema(duckdb, workspace, table, context));
    auto result = CopyToParquet(schema, MakeDecimalType(38, 0));
    // A 128-bit integer with 39 digits fails the cast, and is written as text instead.
    if (result || !result.error().message.contains("DECIMAL(38,0)")) return result;
    return CopyToParquet(schema, {TypeId::kText});
  }

  const DuckdbService& duckdb;
  const Workspace& workspace;
  const ConfinedDirectory& directory;
  const TableReference& table;
  const ExportOptions& options;
  const Context& context;
};

}  // namespace

Result<std::string> ResolveExportFormat(const std::optional<std::string>& requested_format,
                                        const fs::path& path) {
  const std::string extension = path.extension();
  std::string format =
      ToLower(requested_format.value_or(extension.empty() ? "" : extension.substr(1)));
  if (format == "parquet" || format == "xlsx" || kTextFormats.contains(format)) return format;
  return MakeError(code::kUsage,
                   Format("The format must be csv, tsv, json, jsonl, parquet or xlsx, not \"{}\".",
                          TruncateUtf8(format, 40)),
                   {"Use one of these as the file extension, or specify --format."});
}

Result<ExportResult> TableExporter::ExportTable(const Workspace& workspace,
                                                const TableReference& table,
                                                const ExportOptions& options,
                                                const Context& context) const {
  const ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  const ExportJob job{duckdb_, workspace, directory, table, options, context};
  ExportResult result = TRY(options.format == "parquet" ? job.WriteParquet()
                            : options.format == "xlsx"  ? job.WriteWorkbook()
                                                        : job.WriteText());
  result.size_bytes = TRY(directory.GetStatus(options.path)).st_size;
  return result;
}

}  // namespace penstock
