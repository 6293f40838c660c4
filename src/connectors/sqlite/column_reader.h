#pragma once

#include <sqlite3.h>

#include <optional>
#include <span>
#include <string>

#include "columnar/batch.h"
#include "columnar/calendar.h"

namespace penstock::connectors::sqlite {

// Returns the printers that a `ColumnReader` may assign to its field.
std::span<const ValueFormatter> GetStoredValuePrinters();

// Fills one field from SQLite's dynamically typed values. The column's declared type is only the
// initial type: the field is widened to a type that represents every value.
class ColumnReader {
 public:
  // Sets the initial type of `field`. `declared_type` is empty for an expression.
  ColumnReader(std::string_view declared_type, Field& field);

  // Returns the value's size in bytes.
  size_t Append(sqlite3_value* value, Field& field);

  // Call before the last batch is written. Returns a warning if the column became text or binary.
  std::optional<std::string> Finish(Field& field) const;

 private:
  void AppendInteger(int64_t value, Field& field);
  void AppendReal(double value, Field& field);
  void AppendText(std::string_view text, Field& field);
  void AppendBlob(std::string_view bytes, Field& field);
  bool AppendTemporal(std::string_view text, Column& column);
  bool AppendScaled(double value, Column& column) const;
  void WidenForNumber(bool is_real, Field& field) const;
  std::optional<Type> InferTemporalType() const;

  Type declared_type_;
  double decimal_unit_ = 1;
  double decimal_bound_ = 0;
  bool has_integers_ = false;
  bool has_long_integers_ = false;  // An integer that a double cannot represent exactly was read.
  bool has_reals_ = false;
  bool has_text_ = false;
  bool has_blobs_ = false;
  bool has_invalid_utf8_ = false;
  bool all_temporal_ = false;  // The declared type and every text so far are dates or times.
  DateTimeRange datetime_range_;
};

}  // namespace penstock::connectors::sqlite
