#include "engine/worker/result_sender.h"

#include "base/format.h"
#include "base/text.h"
#include "duckdb_adapter/chunks.h"
#include "engine/worker/interpolation.h"

namespace penstock::engine {
namespace {

class ChannelSink final : public BatchSink {
 public:
  explicit ChannelSink(Channel& channel) : channel_(channel) {}

  Result<> Write(Batch& batch) override {
    TRY(channel_.SendRows(batch));
    batch.Clear();
    return {};
  }

 private:
  Channel& channel_;
};

// The C API can cast a chunk only by appending it to a table. A temporary table works for the
// result of any statement, whereas a wrapping SELECT works only for a query.
Result<duck::QueryResult> CastRows(duckdb_connection connection, duck::QueryResult& rows,
                                   const Batch& target_batch, uint64_t row_limit) {
  std::vector<std::string> columns;
  for (const Field& field : target_batch.fields) {
    columns.push_back(Format("c{} {}", columns.size(), FormatTypeName(field.column.type())));
  }
  TRY(duck::Execute(connection,
                    Format("CREATE TEMP TABLE casted ({})", JoinStrings(columns, ", "))));
  duckdb_appender appender = nullptr;
  bool succeeded =
      duckdb_appender_create_ext(connection, "temp", "main", "casted", &appender) == DuckDBSuccess;
  const ScopeExit destroy_appender([&] { duckdb_appender_destroy(&appender); });
  for (uint64_t row_count = 0; succeeded && row_count < row_limit;) {
    const duck::Chunk chunk = TRY(rows.Next());
    if (!chunk) break;
    row_count += duckdb_data_chunk_get_size(chunk.get());
    succeeded = duckdb_append_data_chunk(appender, chunk.get()) == DuckDBSuccess;
  }
  if (!succeeded || duckdb_appender_close(appender) != DuckDBSuccess) {
    return MakeError(code::kQueryFailed,
                     Format("The result cannot be converted: {}", duckdb_appender_error(appender)),
                     {"Cast its columns to simpler types in the query."});
  }
  return duck::QueryResult::Stream(TRY(duck::Prepare(connection, "FROM temp.casted")).get());
}

}  // namespace

Result<std::vector<std::string>> SendResult(duckdb_database database, duck::QueryResult rows,
                                            uint64_t row_limit, Channel& channel) {
  Batch batch = duck::MakeEmptyBatch(rows);
  std::vector<std::string> warnings;
  bool needs_cast = false;
  for (size_t i = 0; i < batch.fields.size(); ++i) {
    batch.fields[i].name = UnwrapColumnName(std::move(batch.fields[i].name));
    const duck::LogicalType type(duckdb_column_logical_type(rows.get(), i));
    const duck::MappedType mapped_type = duck::MapLogicalType(type.get());
    needs_cast |= mapped_type.needs_cast;
    if (mapped_type.text_fallback_type.empty()) continue;
    warnings.push_back(
        Format("Column \"{}\" has {} values, which are stored as their DuckDB text representation.",
               batch.fields[i].name, mapped_type.text_fallback_type));
  }
  duck::Connection cast_connection;
  if (needs_cast) {
    cast_connection = TRY(duck::Connect(database));
    rows = TRY(CastRows(cast_connection.get(), rows, batch, row_limit));
  }
  ChannelSink sink(channel);
  TRY(duck::BatchReader(std::move(rows), row_limit).Drain(std::move(batch), sink));
  return warnings;
}

}  // namespace penstock::engine
