#pragma once

#include <array>
#include <string>

#include "columnar/type.h"
#include "formats/tabular/cell.h"
#include "formats/tabular/locale_parsing.h"
#include "formats/tabular/options.h"

// Collects the candidate types and the statistics of a column's values.
namespace penstock::tabular {

// Bit flags for the types as which a value can be parsed.
enum CandidateType : unsigned {
  kPointNumber = 1,
  kCommaNumber = 2,
  kDayFirst = 4,
  kMonthFirst = 8,
  kFormattedDate = 16,
  kShortYearDate = 32,
  kTimeOfDay = 64,
  kBooleanValue = 128,
  kDuration = 256,
  kQuantity = 512,
  kAnyNumber = kPointNumber | kCommaNumber,
  kAnyOrder = kDayFirst | kMonthFirst,
  kAnyDate = kAnyOrder | kFormattedDate,
  kAnyType = 1023,
};

// Statistics of a column's numbers, parsed with one decimal mark.
struct NumberStats {
  int64_t integer_digits = 0;
  int64_t scale = 0;
  int64_t literal_scale = 0;              // Includes trailing zeros.
  int64_t min_literal_scale = INT64_MAX;  // Excludes the value "0".
  int64_t max_zero_padded_scale = 0;      // Over the values whose fraction ends with a zero.
  bool all_integers = true;
  bool has_mark = false;
  bool has_exponent = false;
  bool has_negative_fraction = false;  // "-1" may be a sentinel among codes.
  bool has_non_finite = false;
  bool has_groups = false;
  bool has_comma_groups = false;
  bool has_point_or_space_groups = false;  // Also true of IP addresses and phone numbers.
  bool fits_bigint = true;
  bool round_trips_as_double = true;
  bool parses_as_double = true;

  void AddNumber(const LocalizedNumber& number);
  // Merges another file's statistics, except `min_literal_scale` and `max_zero_padded_scale`.
  void Merge(const NumberStats& other);
  // Returns whether trailing zeros are neither dropped nor padded to one scale, and no sign or
  // digit grouping indicates a quantity. One value may then have two different literals.
  bool HasIrregularScale() const;
  Type ResolveType() const;
};

// A sample value and its line number, for use in a message.
struct Example {
  std::string text;
  int64_t line = 0;

  void SetIfEmpty(std::string_view value, int64_t value_line);
  std::string FormatWithLocation(std::string_view line_label, std::string_view file_name) const;
};

// The observations of one column's values in one file.
struct ColumnEvidence {
  unsigned candidate_types = kAnyType;  // The `CandidateType` bits that every value allows.
  int64_t typed_count = 0;
  int64_t word_count = 0;
  bool has_code = false;
  bool has_native_number = false;  // Some value is not a `CellKind::kTextInput`.
  bool has_number = false;
  bool has_comma = false;                   // An ambiguous number contains a comma.
  std::array<NumberStats, 2> number_stats;  // Index 0 assumes a decimal point, 1 a decimal comma.
  int64_t max_integer_length = 0;      // The maximum digit count of the nonzero plain integers.
  bool all_groups_are_items = true;    // Every grouped number could be a list, as "101,102".
  size_t max_item_count = 0;           // Over the grouped numbers that could be lists.
  bool has_zero_padded_group = false;  // True for "1,050", which cannot be a list.
  bool all_groups_are_ipv4 = true;     // Every grouped number could be an IPv4 address.
  std::string unit;
  Example first_value;
  Example first_mismatch;
  Example first_ambiguous;
  Example first_grouped;

  bool empty() const { return typed_count + word_count == 0; }
};

class ColumnProfile {
 public:
  // `options` must outlive this object.
  explicit ColumnProfile(const Options& options);

  void ObserveCell(const Cell& cell, int64_t line);

  // Returns whether the current file's column is text regardless of the remaining values.
  bool IsKnownText() const;
  const ColumnEvidence& evidence() const { return evidence_; }
  // Covers all files observed so far.
  const DateTimeRange& date_time_range() const { return date_time_range_; }
  // Returns the current file's evidence, and resets it for the next file.
  ColumnEvidence ExtractEvidence();

 private:
  unsigned MatchTypes(std::string_view text, CellKind kind, unsigned allowed_types, int64_t line);
  unsigned MatchNumberTypes(std::string_view text, CellKind kind, unsigned allowed_types,
                            int64_t line);
  unsigned MatchDateTypes(std::string_view text, unsigned allowed_types, int64_t line);

  const Options* options_;
  unsigned possible_types_;
  ColumnEvidence evidence_;
  DateTimeRange date_time_range_;
  std::string scratch_;
};

}  // namespace penstock::tabular
