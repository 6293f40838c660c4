#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "columnar/batch.h"

namespace penstock {

bool IsUtf8(std::string_view bytes);

// Parses `text` and appends the value, for any non-nested type. Numbers are decimal; dates and
// times are ISO 8601 (a space may replace the T, and "infinity" and a " BC" suffix are accepted);
// text and blobs are raw bytes. Returns false, and appends nothing, unless the column's type
// represents the value exactly.
[[nodiscard]] bool AppendParsed(Column& column, std::string_view text);

// Like `AppendParsed`, but if the value does not fit, widens the column to text, or to a blob if
// `text` is not UTF-8.
void AppendParsedOrWiden(Field& field, std::string_view text);

// Appends a non-NULL value in the usual SQL text format, such as "2031-05-06 07:08:09.5" or
// "12.50". A nested value is formatted as JSON.
void AppendPlainText(const Column& column, size_t row, std::string& out);

// Returns `column` converted to `target_type`, or nullopt if a value would change. `kNull` converts
// to any type; a number to a larger integer, decimal, double or `kNumeric`; a date to a timestamp;
// and any type to text (through `formatter`) or a blob. Nested types are converted recursively.
std::optional<Column> ConvertColumn(const Column& column, const Type& target_type,
                                    ValueFormatter formatter = nullptr);

// Converts `field.column` in place. Returns false, with `field` unchanged, if `ConvertColumn`
// fails.
bool WidenField(Field& field, const Type& target_type);

// Infers the type that represents all the values of a `kNumeric` column.
class NumericRange {
 public:
  void Add(const Column& column);
  // Returns the narrowest sufficient DECIMAL, or text if there is none.
  Type InferType() const;

 private:
  size_t integer_digits_ = 0;
  size_t scale_ = 0;
  size_t literal_scale_ = 0;  // Includes trailing zeros, kept if the precision allows.
  bool all_finite_ = true;
};

// Adds a suffix to each name that duplicates an earlier one, ignoring case, and generates a name
// for each empty one. Returns a warning for each change.
std::vector<std::string> MakeNamesUnique(std::vector<std::string>& names);

}  // namespace penstock
