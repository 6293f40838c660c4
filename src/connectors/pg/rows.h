#pragma once

#include "connectors/pg/connection.h"
#include "connectors/pg/decoder.h"

namespace penstock::connectors::pg {

// A column of a result, as the server describes it.
struct ResultColumn {
  std::string name;
  Oid oid;
  int modifier;
};

std::vector<ResultColumn> GetColumns(const Reply& reply);

// Decodes replies into batches.
class RowReader {
 public:
  // A column whose type is not in `types` is read as text.
  RowReader(std::span<const ResultColumn> columns, const TypeCatalog& types, bool is_binary);

  // Returns the number of rows for each reply, which is smaller if values can be large.
  int GetChunkRowCount() const;

  // Adds the first `row_count` rows of `reply`, and writes the batch to `sink` if it is full.
  Result<> AddRows(const Reply& reply, int row_count, BatchSink& sink);
  // Adds every row of the statement that was just submitted.
  Result<> AddAllRows(Connection& connection, std::string_view sql, BatchSink& sink,
                      const Context& context);
  // Writes the remaining rows, or an empty batch with the columns if nothing was written yet.
  Result<> Flush(BatchSink& sink);

  // Decodes again the columns whose types were unknown. Does nothing once rows have been written.
  Result<> ConvertColumnTypes(std::span<const ResultColumn> columns, const TypeCatalog& types);

  std::vector<std::string> GetWarnings() const;

 private:
  std::vector<Decoder> decoders_;
  Batch batch_;
  bool has_written_ = false;
};

}  // namespace penstock::connectors::pg
