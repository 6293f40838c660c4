#include "results/parquet.h"

#include "base/format.h"
#include "base/mutex.h"
#include "base/text.h"
#include "duckdb_adapter/chunks.h"
#include "results/parquet_type.h"
#include "results/result_schema.h"

namespace penstock {
namespace {

// DuckDB buffers an entire row group in memory, and dictionary analysis dominates the write time.
// ROW_GROUP_SIZE_BYTES requires preserve_insertion_order=false, but a single thread never reorders
// rows. Boolean options are written as 0, because each `false` would add a cast to the plan.
constexpr std::string_view kWriteOptions =
    "FORMAT parquet, COMPRESSION snappy, WRITE_BLOOM_FILTER 0, ROW_GROUP_SIZE_BYTES '16MB', "
    "USE_TMP_FILE 0";
constexpr int kDictionarySize = 256;
// These optimizers have no effect on a plain COPY, but take a tenth of the time of a small one.
constexpr const char* kDisabledOptimizers =
    "expression_rewriter,filter_pullup,filter_pushdown,join_order,unused_columns,"
    "statistics_propagation,common_subexpressions,column_lifetime,build_side_probe_side,"
    "cte_inlining,common_subplan,join_elimination,sum_rewriter";

template <class Bits>
bool HasNegativeZero(const Column& column) {
  constexpr Bits kSignOnly = Bits{1} << (sizeof(Bits) * 8 - 1);
  bool has_negative_zero = false;
  for (size_t row = 0; row < column.size(); ++row)
    has_negative_zero |= column.Get<Bits>(row) == kSignOnly;
  return has_negative_zero;
}

bool HasWideInteger(const Column& column) {
  constexpr Int128 kMinWideInteger =
      Int128{10'000'000'000'000'000'000U} * 10'000'000'000'000'000'000U;
  for (size_t row = 0; row < column.size(); ++row) {
    const auto value = column.Get<Int128>(row);
    if (value >= kMinWideInteger || value <= -kMinWideInteger) return true;
  }
  return false;
}

void UpdateEncoding(ParquetEncoding& encoding, const Column& column) {
  const TypeId id = column.type().id;
  if (id == TypeId::kFloat) encoding.has_negative_zero |= HasNegativeZero<uint32_t>(column);
  if (id == TypeId::kDouble) encoding.has_negative_zero |= HasNegativeZero<uint64_t>(column);
  if (id == TypeId::kInt128) encoding.has_wide_integers |= HasWideInteger(column);
  for (size_t i = 0; i < column.type().children.size(); ++i)
    UpdateEncoding(encoding, column.child(i));
}

Type GetStoredType(const Type& type, const ParquetEncoding& encoding) {
  return GetLosslessParquetType(
      type, encoding.has_wide_integers ? Type{TypeId::kText} : MakeDecimalType(38, 0));
}

// The state of the table function `batches(address)`.
struct BatchScan {
  const std::vector<std::string>& names;
  const ParquetEncoding& encoding;
  const BatchSource& next_batch;
  const Batch* batch = nullptr;
  size_t next_row = 0;
  Result<> status;

  Result<> Fill(duckdb_data_chunk chunk) {
    while (batch == nullptr || next_row == batch->row_count()) {
      batch = TRY(next_batch());
      next_row = 0;
      if (batch == nullptr) return {};
    }
    // Borrowing is safe: COPY consumes each chunk's strings before it requests the next chunk.
    next_row += duck::FillChunk(chunk, *batch, next_row, duck::StringOwnership::kBorrow);
    return {};
  }
};

void BindScan(duckdb_bind_info info) {
  const duck::Value address(duckdb_bind_get_parameter(info, 0));
  auto* scan = reinterpret_cast<BatchScan*>(duckdb_get_int64(address.get()));
  for (size_t i = 0; i < scan->names.size(); ++i) {
    const auto type = duck::ToLogicalType(GetStoredType(scan->encoding.types[i], scan->encoding));
    duckdb_bind_add_result_column(info, scan->names[i].c_str(), type.get());
  }
  duckdb_bind_set_bind_data(info, scan, nullptr);
}

void RunScan(duckdb_function_info info, duckdb_data_chunk chunk) {
  auto* scan = static_cast<BatchScan*>(duckdb_function_get_bind_data(info));
  scan->status = scan->Fill(chunk);
  if (!scan->status) duckdb_function_set_error(info, scan->status.error().message.c_str());
}

Result<duck::Database> OpenParquetDatabase() {
  duck::Database database =
      TRY(duck::OpenDatabase("", {{"threads", "1"},
                                  {"preserve_insertion_order", "false"},
                                  {"temp_directory", ""},
                                  {"disabled_optimizers", kDisabledOptimizers}}));
  const duck::TableFunction function(duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), "batches");
  duckdb_table_function_add_parameter(function.get(), duck::ToLogicalType({TypeId::kInt64}).get());
  duckdb_table_function_set_bind(function.get(), BindScan);
  duckdb_table_function_set_init(function.get(), [](duckdb_init_info) {});
  duckdb_table_function_set_function(function.get(), RunScan);
  duckdb_register_table_function(TRY(duck::Connect(database.get())).get(), function.get());
  return database;
}

}  // namespace

void ParquetEncoding::Update(const Batch& batch) {
  types = GetColumnTypes(batch);
  for (const Field& field : batch.fields) UpdateEncoding(*this, field.column);
}

std::string ParquetEncoding::BuildProjection(const std::vector<std::string>& names,
                                             const std::vector<Type>& output_types) const {
  std::vector<std::string> casts;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string type = FormatTypeName(output_types[i]);
    if (type == FormatTypeName(GetStoredType(types[i], *this))) continue;
    casts.push_back(Format("CAST({0} AS {1}) AS {0}", QuoteByDoubling(names[i], '"'), type));
  }
  return casts.empty() ? "*" : Format("* REPLACE ({})", JoinStrings(casts, ", "));
}

std::string GetPartFileName(size_t index) { return Format("part-{:05}.parquet", index); }

std::string BuildPartsQuery(std::string_view projection, const fs::path& directory,
                            size_t part_count) {
  std::vector<std::string> files;
  for (size_t i = 0; i < part_count; ++i)
    files.push_back(QuoteByDoubling((directory / GetPartFileName(i)).native(), '\''));
  return Format("SELECT {} FROM read_parquet([{}])", projection, JoinStrings(files, ", "));
}

struct ParquetIo::State {
  Mutex mutex;
  duck::Database database GUARDED_BY(mutex);
  size_t use_count GUARDED_BY(mutex) = 0;

  Result<duck::Connection> Connect() {
    const MutexLock lock(mutex);
    // The replaced database stays open until its last connection closes.
    if (use_count % duck::kMaxUsesPerDatabase == 0) database = TRY(OpenParquetDatabase());
    ++use_count;
    return duck::Connect(database.get());
  }
};

ParquetIo::ParquetIo() : state_(std::make_unique<State>()) {}
ParquetIo::~ParquetIo() = default;

Result<> ParquetIo::Write(const fs::path& file, const std::vector<std::string>& names,
                          const ParquetEncoding& encoding, const BatchSource& next_batch) {
  const duck::Connection connection = TRY(state_->Connect());
  BatchScan scan{.names = names, .encoding = encoding, .next_batch = next_batch};
  const auto copy_result =
      duck::Execute(connection.get(),
                    Format("COPY (FROM batches({})) TO {} ({}, DICTIONARY_SIZE_LIMIT {})",
                           reinterpret_cast<intptr_t>(&scan), QuoteByDoubling(file.native(), '\''),
                           kWriteOptions, encoding.has_negative_zero ? 0 : kDictionarySize));
  TRY(scan.status);
  if (!copy_result)
    return MakeError(code::kIoFailed, "Cannot store the result: " + copy_result.error().message);
  return {};
}

Result<std::function<Result<Batch*>()>> ParquetIo::Read(const std::string& sql, Batch schema) {
  struct ReadState {
    duck::Connection connection;
    duck::BatchReader reader;
    Batch batch;
    bool has_more = true;
  };
  duck::Connection connection = TRY(state_->Connect());
  // Buffers one chunk at a time. DuckDB counts 16 bytes for a string of any size, and a row group
  // with one large value is a separate chunk, so even a small buffer could hold gigabytes.
  TRY(duck::Execute(connection.get(), "SET streaming_buffer_size = '1B'"));
  duck::QueryResult query_result =
      TRY(duck::QueryResult::Stream(TRY(duck::Prepare(connection.get(), sql)).get()));
  if (schema.fields.empty()) schema = duck::MakeEmptyBatch(query_result);
  const auto read_state = std::make_shared<ReadState>(
      std::move(connection), duck::BatchReader(std::move(query_result)), std::move(schema));
  return [read_state]() -> Result<Batch*> {
    if (!read_state->has_more) return nullptr;
    read_state->batch.Clear();
    read_state->has_more = TRY(read_state->reader.Fill(read_state->batch));
    return &read_state->batch;
  };
}

}  // namespace penstock
