#include "engine/worker/readers/readers.h"

#include "base/data_directory.h"
#include "base/text.h"
#include "duckdb_adapter/chunks.h"
#include "duckdb_adapter/scalar_function.h"
#include "engine/worker/parquet_scan/functions.h"
#include "engine/worker/readers/reader_context.h"
#include "engine/worker/readers/rewrite.h"
#include "engine/worker/readers/suggest_reader.h"
#include "engine/worker/readers/tables.h"
#include "engine/worker/readers/upgrade.h"
#include "formats/tabular/table_scan.h"

// DuckDB calls these callbacks from C++, and converts their exceptions to statement errors.
namespace penstock::engine {
namespace {

struct FunctionInfo {
  ReaderKind reader;
  std::shared_ptr<FileTables> tables;
};

struct BindData {
  std::shared_ptr<const tabular::Table> table;
  std::shared_ptr<ReaderContext> reader_context;
};

Result<BindData> BindTable(duckdb_bind_info call,
                           const std::shared_ptr<ReaderContext>& reader_context) {
  const auto& [reader, tables] = *static_cast<FunctionInfo*>(duckdb_bind_get_extra_info(call));
  const duck::Value paths(duckdb_bind_get_parameter(call, 0));
  const BoundOptions bound_options = TRY(ReadOptions(reader, call, tables->database()));
  return BindData{TRY(tables->GetTable(reader, GetStrings(paths.get()), bound_options,
                                       {.stop_token = reader_context->stop()})),
                  reader_context};
}

void BindReader(duckdb_bind_info call) {
  const auto reader_context = ReaderContext::GetCurrent();
  auto bind_data = BindTable(call, reader_context);
  if (!bind_data)
    return duckdb_bind_set_error(call, reader_context->RecordError(bind_data.error()).c_str());
  for (const tabular::TableColumn& column : bind_data->table->columns) {
    const std::string name =
        column.name.contains('\0') ? EscapeControlCharacters(column.name) : column.name;
    duckdb_bind_add_result_column(call, name.c_str(), duck::ToLogicalType(column.type).get());
  }
  for (const std::string& warning : bind_data->table->warnings) reader_context->AddWarning(warning);
  duckdb_bind_set_cardinality(call, bind_data->table->row_count, false);
  duckdb_bind_set_bind_data(call, new BindData(*std::move(bind_data)),
                            duck::DeleteObject<BindData>);
}

void StartScan(duckdb_init_info call) {
  const auto& [table, reader_context] = *static_cast<BindData*>(duckdb_init_get_bind_data(call));
  std::vector<size_t> column_indexes;
  for (idx_t i = 0; i < duckdb_init_get_column_count(call); ++i) {
    column_indexes.push_back(duckdb_init_get_column_index(call, i));
    reader_context->AddWarning(table->columns.at(column_indexes.back()).warning);
  }
  auto scan = tabular::TableScan::Start(*table, column_indexes);
  if (!scan) return duckdb_init_set_error(call, reader_context->RecordError(scan.error()).c_str());
  duckdb_init_set_init_data(call, new tabular::TableScan(*std::move(scan)),
                            duck::DeleteObject<tabular::TableScan>);
}

void ScanChunk(duckdb_function_info call, duckdb_data_chunk chunk) {
  auto& scan = *static_cast<tabular::TableScan*>(duckdb_function_get_init_data(call));
  const auto batch = scan.Next(duckdb_vector_size());
  if (batch) return duckdb_data_chunk_set_size(chunk, duck::FillChunk(chunk, **batch, 0));
  ReaderContext& reader_context =
      *static_cast<BindData*>(duckdb_function_get_bind_data(call))->reader_context;
  duckdb_function_set_error(call, reader_context.RecordError(batch.error()).c_str());
}

Result<> RegisterTableFunction(duckdb_connection connection, const char* name,
                               const FunctionInfo& function_info) {
  const duck::TableFunction owner(duckdb_create_table_function());
  duckdb_table_function function = owner.get();
  const duck::LogicalType any_type(duckdb_create_logical_type(DUCKDB_TYPE_ANY));
  duckdb_table_function_set_name(function, name);
  duckdb_table_function_add_parameter(function, any_type.get());
  for (const std::string& option : ListOptionNames(function_info.reader)) {
    duckdb_table_function_add_named_parameter(function, option.c_str(), any_type.get());
  }
  duckdb_table_function_set_extra_info(function, new FunctionInfo(function_info),
                                       duck::DeleteObject<FunctionInfo>);
  duckdb_table_function_set_bind(function, BindReader);
  duckdb_table_function_set_init(function, StartScan);
  duckdb_table_function_set_function(function, ScanChunk);
  duckdb_table_function_supports_projection_pushdown(function, true);
  if (duckdb_register_table_function(connection, function) == DuckDBSuccess) return {};
  return MakeError(code::kInternal,
                   std::string("DuckDB failed to register the table function ") + name);
}

// Text that cannot be tokenized is passed on unchanged, so that DuckDB reports the syntax error.
void RewriteQueryTexts(duckdb_function_info /*call*/, duckdb_data_chunk input,
                       duckdb_vector output) {
  std::ignore = duck::MapRowsToText(input, output, [&](size_t row, std::string& rewritten) {
    const auto text = duck::ToStringView(duck::GetArgument<duckdb_string_t>(input, 0, row));
    rewritten = RewriteForReaders(text, *ReaderContext::GetCurrent()).value_or(std::string(text));
    return true;
  });
}

// The replacement scan. It also sends unsupported workbook formats to `read_xlsx`, whose error
// explains how to convert them.
void ReplaceFileName(duckdb_replacement_scan_info scan, const char* name, void* tables) {
  const std::string extension = ToLower(fs::path(name).extension().native());
  const bool is_text = extension == ".txt" || extension == ".tab" || extension == ".psv";
  if (is_text || extension.starts_with(".xls") || extension == ".ods") {
    duckdb_replacement_scan_set_function_name(scan, is_text ? "penstock_read_csv" : "read_xlsx");
    duckdb_replacement_scan_add_parameter(scan, duck::Value(duckdb_create_varchar(name)).get());
  } else if (const auto error = SuggestReader(*static_cast<FileTables*>(tables), name)) {
    duckdb_replacement_scan_set_error(scan,
                                      ReaderContext::GetCurrent()->RecordError(*error).c_str());
  }
}

}  // namespace

Result<> RegisterReaders(duckdb_database database, duckdb_connection connection,
                         const fs::path& host_workspace) {
  const auto tables = std::make_shared<FileTables>(
      database, TRY(ConfinedDirectory::Open(kSandboxWorkspace)), host_workspace);
  TRY(RegisterTableFunction(connection, "penstock_read_csv", {ReaderKind::kCsv, tables}));
  TRY(RegisterTableFunction(connection, "penstock_read_json", {ReaderKind::kJson, tables}));
  TRY(RegisterTableFunction(connection, "read_xlsx", {ReaderKind::kXlsx, tables}));
  TRY(RegisterTableFunction(connection, "xlsx_sheets", {ReaderKind::kSheets, tables}));
  TRY(duck::RegisterFunction(connection,
                             duck::CreateTextFunction(kRewriteFunction, RewriteQueryTexts)));
  TRY(RegisterParquetQueryFunction(connection, tables));
  TRY(RegisterParquetValueFunction(connection));
  // The functions above keep `tables` alive for as long as the database.
  duckdb_add_replacement_scan(database, ReplaceFileName, tables.get(), nullptr);
  TRY(duck::Execute(connection, BuildReaderMacroSql(false)));
  return UpgradeStoredViews(connection);
}

}  // namespace penstock::engine
