#pragma once

#include <string>
#include <string_view>

#include "columnar/calendar.h"
#include "formats/parquet/footer.h"

// Decodes a leaf's values. Each `value` is one physical value in Parquet's plain encoding.
namespace penstock::parquet_files {

inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kNanosPerMilli = 1000 * kNanosPerMicro;
inline constexpr int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;

// Returns whether `value` is finite in the DuckDB type that corresponds to the date or timestamp
// `leaf`. Returns false if `value` has the wrong size.
bool IsInNativeRange(const Leaf& leaf, std::string_view value);

// Appends the exact text of a decimal, a date, a time or a timestamp; the last three in ISO 8601.
void AppendValueText(const Leaf& leaf, std::string_view value, std::string& out);

// Records which types represent every value of a leaf. The defaults describe an all-NULL leaf.
struct LeafProfile {
  bool has_values = false;
  // These fields apply to numbers. A float is measured by its shortest decimal representation.
  int64_t integer_digits = 0;
  int64_t scale = 0;
  bool is_finite = true;
  bool fits_double = true;
  // These fields apply to dates, times and timestamps.
  bool fits_date = true;
  bool fits_micros = true;
  bool fits_nanos = true;
  // This field applies to byte arrays.
  bool is_utf8 = true;

  void AddValue(const Leaf& leaf, std::string_view value);
  void Merge(const LeafProfile& other);
};

}  // namespace penstock::parquet_files
