#pragma once

#include <mysql.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "columnar/batch.h"
#include "connectors/mysql/time_zone.h"

namespace penstock::connectors::mysql {

struct DecodeOptions {
  // The offset of the TIMESTAMP values on the wire, in seconds east of UTC. If it is nullopt, they
  // are stored as local times without a zone.
  std::optional<int32_t> utc_offset = 0;
  bool trim_char_padding = false;
  // Indexes of the TIMESTAMP columns that the server may have computed as local times in
  // `time_zone`, which must outlive the decoder. An ambiguous local time does not identify an
  // instant, so it widens such a column to text.
  std::vector<size_t> computed_timestamp_indexes;
  const TimeZone* time_zone = nullptr;
};

// Decodes rows of the binary protocol directly into a batch, without a connection.
class RowDecoder {
 public:
  explicit RowDecoder(std::span<const MYSQL_FIELD> fields, const DecodeOptions& options = {});

  // Appends the row in `packet`. After an error, the batch must not be used.
  [[nodiscard]] Result<> AppendRow(std::string_view packet);

  // Returns one warning for each column that was widened from its declared type.
  std::vector<std::string> GetWarnings() const;

  Batch& batch() { return batch_; }

 private:
  struct ColumnLayout {
    size_t width = 0;  // Bytes on the wire, or 0 for length-prefixed values.
    bool (*decode)(std::string_view bytes, Field& field) = nullptr;
    TypeId declared_type = TypeId::kNull;
    size_t computed_bits = 0;  // The n of a BIT(n) that is an expression and not a stored column.
    const TimeZone* computed_in_zone = nullptr;  // See DecodeOptions::computed_timestamp_indexes.
    std::string repeated_time;                   // The column's first ambiguous local time.
  };

  bool DecodeInstant(std::string_view bytes, ColumnLayout& layout, Field& field) const;

  int64_t utc_offset_micros_;
  Batch batch_;
  std::vector<ColumnLayout> layouts_;
};

}  // namespace penstock::connectors::mysql
