#include "connectors/pg/rows.h"

#include <algorithm>

#include "base/format.h"
#include "connectors/pg/encoding.h"

namespace penstock::connectors::pg {
namespace {

std::unexpected<Error> MakeMalformedValueError(const Field& field) {
  return MakeError(code::kQueryFailed,
                   Format("The server sent a malformed value in column \"{}\".", field.name),
                   {"Cast the column to text in the query."});
}

}  // namespace

std::vector<ResultColumn> GetColumns(const Reply& reply) {
  std::vector<ResultColumn> columns;
  for (int i = 0; i < reply.GetColumnCount(); ++i) {
    columns.push_back({DecodeLossy(PQfname(reply.get(), i), "UTF8"), PQftype(reply.get(), i),
                       PQfmod(reply.get(), i)});
  }
  return columns;
}

RowReader::RowReader(std::span<const ResultColumn> columns, const TypeCatalog& types,
                     bool is_binary) {
  decoders_.reserve(columns.size());
  batch_.fields.reserve(columns.size());
  for (const ResultColumn& column : columns) {
    decoders_.emplace_back(types.Find(column.oid, column.modifier).value_or(SourceType()),
                           is_binary);
    batch_.fields.push_back(decoders_.back().MakeField(column.name));
  }
}

int RowReader::GetChunkRowCount() const {
  const auto unbounded_count =
      std::ranges::count_if(decoders_, &SourceType::IsUnbounded, &Decoder::type);
  return unbounded_count == 0 ? 128 : std::clamp(static_cast<int>(48 / unbounded_count), 1, 16);
}

Result<> RowReader::AddRows(const Reply& reply, int row_count, BatchSink& sink) {
  const PGresult* result = reply.get();
  if (reply.GetColumnCount() != std::ssize(decoders_)) {
    return MakeError(code::kQueryFailed,
                     Format("The server sent rows of {} columns; it described {}.",
                            reply.GetColumnCount(), decoders_.size()));
  }
  for (int column = 0; column < std::ssize(decoders_); ++column) {
    Field& field = batch_.fields[column];
    Decoder& decoder = decoders_[column];
    for (int row = 0; row < row_count; ++row) {
      const size_t length = PQgetlength(result, row, column);
      if (length == 0 && PQgetisnull(result, row, column) == 1) {
        field.column.AppendNull();
      } else if (!decoder.Append(field, {PQgetvalue(result, row, column), length})) {
        return MakeMalformedValueError(field);
      }
    }
  }
  if (batch_.row_count() < Batch::kTargetRows && batch_.GetByteSize() < Batch::kTargetBytes)
    return {};
  return Flush(sink);
}

Result<> RowReader::AddAllRows(Connection& connection, std::string_view sql, BatchSink& sink,
                               const Context& context) {
  while (true) {
    const Reply reply = TRY(connection.ReadReply(context, sql));
    TRY(AddRows(reply, reply.GetRowCount(), sink));
    if (reply.GetStatus() != PGRES_TUPLES_CHUNK) return {};
  }
}

Result<> RowReader::Flush(BatchSink& sink) {
  if (std::exchange(has_written_, true) && batch_.row_count() == 0) return {};
  return sink.Write(batch_);
}

Result<> RowReader::ConvertColumnTypes(std::span<const ResultColumn> columns,
                                       const TypeCatalog& types) {
  for (size_t i = 0; i < columns.size() && !has_written_; ++i) {
    const auto type = types.Find(columns[i].oid, columns[i].modifier);
    if (!type || decoders_[i].type().kind != Kind::kUnsupported || decoders_[i].type().is_array)
      continue;
    decoders_[i] = Decoder(*type, false);
    Field& field = batch_.fields[i];
    const Column text = std::exchange(field, decoders_[i].MakeField(field.name)).column;
    for (size_t row = 0; row < text.size(); ++row) {
      if (text.IsNull(row)) {
        field.column.AppendNull();
      } else if (!decoders_[i].Append(field, text.GetBytes(row))) {
        return MakeMalformedValueError(field);
      }
    }
  }
  return {};
}

std::vector<std::string> RowReader::GetWarnings() const {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < decoders_.size(); ++i) {
    if (auto warning = decoders_[i].GetWarning(batch_.fields[i])) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace penstock::connectors::pg
