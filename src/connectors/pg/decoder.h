#pragma once

#include "columnar/batch.h"
#include "connectors/pg/binary.h"

namespace penstock::connectors::pg {

// Decodes the server's values into one field. At the first value that the field's type cannot
// represent, the field is permanently widened to the server's text form.
class Decoder {
 public:
  Decoder(SourceType type, bool is_binary);

  const SourceType& type() const { return type_; }
  Field MakeField(std::string name) const;

  // Returns false if `bytes` is not a valid value of the source type.
  [[nodiscard]] bool Append(Field& field, std::string_view bytes) {
    return (fast_path_ != nullptr && fast_path_(field.column, bytes)) ||
           AppendSlowPath(field, bytes);
  }

  // Returns a warning if `field` was widened or its source type has no DuckDB equivalent.
  std::optional<std::string> GetWarning(const Field& field) const;

 private:
  bool AppendSlowPath(Field& field, std::string_view bytes);
  bool AppendList(Field& field, std::string_view text);

  SourceType type_;
  bool is_binary_;
  Appender append_;
  Appender fast_path_;  // `append_`, or null for an array or after widening to text.
  bool is_text_ = false;
  bool has_elements_ = false;
};

}  // namespace penstock::connectors::pg
