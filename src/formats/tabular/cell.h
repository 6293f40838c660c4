#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::tabular {

// The type information that the file format provides for a cell.
enum class CellKind : uint8_t {
  kEmpty,
  kUntyped,    // No type information; the type is inferred from the text.
  kTextInput,  // Entered as text in a sheet, but may parse as a date or a number.
  kString,     // A string that may parse as a date, for which the format has no type.
  kText,       // Always text.
  kNumber,     // A `DecimalLiteral`, NaN or an infinity.
  kBoolean,    // "true" or "false", in any letter case.
  kInterval,   // In the syntax of `ParseInterval`.
};

struct Cell {
  std::string_view text;  // UTF-8
  CellKind kind = CellKind::kEmpty;
};

// Returns whether `cell` contains anything but whitespace.
bool IsFilled(const Cell& cell);
// Returns whether `cell` is non-empty and is not a missing-value marker such as "N/A".
bool HasValue(const Cell& cell);

bool IsDateOrTimeCell(const Cell& cell);
// Returns whether `cell` is a number, code, date, time or boolean, which a header rarely contains.
bool IsDataCell(const Cell& cell);

// Returns `text` in double quotes, with control characters escaped and truncated to 60 bytes.
std::string QuoteForMessage(std::string_view text);

}  // namespace penstock::tabular
