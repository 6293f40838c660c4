#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/tabular/rows.h"
#include "formats/xlsx/code_format.h"

// Interprets a cell's raw value according to its number format.
namespace penstock::xlsx {

// Days from a workbook's day 0 to 1970, for dates from March 1900 on.
inline constexpr int kEpochOf1900 = 25'569;
inline constexpr int kEpochOf1904 = 24'107;
inline constexpr double kMaxDateSerial = 2'958'466;  // The end of the year 9999.
inline constexpr int64_t kMaxRows = 1'048'576;
inline constexpr int64_t kMaxColumns = 16'384;

// A number format. It is the only indication of whether a numeric cell is a date or a quantity.
struct CellFormat {
  static CellFormat FromBuiltInId(int id);
  static CellFormat FromFormatCode(std::string_view code);

  bool has_date = false;
  bool has_time = false;
  bool is_elapsed = false;  // An elapsed-time format such as "[h]:mm".
  // For a format with no month or year, such as "h:mm", the minimum value that is a duration.
  std::optional<double> min_duration;
  std::shared_ptr<const CodeFormat> code_format;  // Set for an identifier format such as "00000".
};

// Appends the text of the numeric cell `raw_value` to `out`, and returns the cell's kind.
tabular::CellKind AppendNumberCell(std::string_view raw_value, const CellFormat& format, int epoch,
                                   std::string& out);

// Decodes escapes such as "_x000D_" in `text`, which represent characters that XML cannot contain.
void UnescapeXmlText(std::string& text);

// Returns "A", ..., "Z", "AA", ... for the 0-based column `index`.
std::string FormatColumnLetters(size_t index);

// A reference such as "B7", "B" or "7". `column` and `row` are 1-based, and 0 if omitted.
struct CellReference {
  static std::optional<CellReference> Parse(std::string_view text);

  int64_t column = 0;
  int64_t row = 0;
};

}  // namespace penstock::xlsx
