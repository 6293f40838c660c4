#include "formats/tabular/header.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "base/text.h"
#include "formats/tabular/locale_parsing.h"

namespace penstock::tabular {
namespace {

// The range of numbers that have the magnitude of a year.
constexpr double kMinNearYear = 1000;
constexpr double kMaxNearYear = 4000;

bool IsWord(const Cell& cell) { return HasValue(cell) && !IsDataCell(cell); }
bool IsAllWords(const Row& row) { return std::ranges::none_of(row.cells, IsDataCell); }

// Returns the cells that have a value in the column at `index`, excluding the first row.
std::vector<Cell> GetCellsBelow(std::span<const Row> rows, size_t index) {
  std::vector<Cell> cells;
  for (const Row& row : rows.subspan(1)) {
    if (index < row.cells.size() && HasValue(row.cells[index])) cells.push_back(row.cells[index]);
  }
  return cells;
}

bool IsTrueForMajority(const std::vector<Cell>& cells, const auto& predicate) {
  return std::ranges::count_if(cells, predicate) * 2 > std::ssize(cells);
}

// Returns the first cell of the first row that satisfies `predicate(cell, cells_below)`, or null.
const Cell* FindColumn(std::span<const Row> rows, const auto& predicate) {
  const std::vector<Cell>& cells = rows.front().cells;
  for (size_t index = 0; index < cells.size(); ++index) {
    if (HasValue(cells[index]) && predicate(cells[index], GetCellsBelow(rows, index))) {
      return &cells[index];
    }
  }
  return nullptr;
}

// Returns the pattern class of a value such as "$4.50", "ann@example.org" or "SKU-1001". Returns an
// empty string for a plain word or a name such as "col1".
std::string GetPattern(const Cell& cell) {
  constexpr size_t kUuidLength = 36;
  constexpr int64_t kMinIdentifierDigits = 3;
  const std::string_view text = TrimWhitespace(cell.text);
  if (!IsWord(cell)) return "";
  if (!ExtractUnit(text).empty()) return "quantity";
  if (text.contains("://")) return "url";
  if (const size_t at_sign = text.find('@');
      at_sign > 0 && at_sign != text.npos && text.substr(at_sign).contains('.')) {
    return "email";
  }
  if (text.size() == kUuidLength && std::ranges::count(text, '-') == 4 &&
      std::ranges::count_if(text, IsHexDigit) == kUuidLength - 4) {
    return "uuid";
  }
  if (!IsDigit(text.front()) && std::ranges::count_if(text, IsDigit) < kMinIdentifierDigits)
    return "";
  std::string pattern;
  for (const char c : text) {
    if (!IsDigit(c) || !pattern.ends_with('9')) pattern += IsDigit(c) ? '9' : c;
  }
  return pattern;
}

// Returns whether `cell` is a quantity, a URL, an email address or a UUID, as opposed to a label
// such as "Q1 2030".
bool HasValuePattern(const Cell& cell) {
  const std::string pattern = GetPattern(cell);
  return pattern == "quantity" || pattern == "url" || pattern == "email" || pattern == "uuid";
}

// Returns whether a first-row cell has the pattern of its column, and no column with a pattern has
// a plain label.
bool SharesPattern(std::span<const Row> rows) {
  const auto shares_pattern = [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    const std::string pattern = GetPattern(first_row_cell);
    return !pattern.empty() && IsTrueForMajority(cells_below, [&](const Cell& cell) {
      return GetPattern(cell) == pattern;
    });
  };
  const auto is_label = [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    return IsWord(first_row_cell) && std::ranges::none_of(first_row_cell.text, IsDigit) &&
           GetPattern(first_row_cell).empty() &&
           IsTrueForMajority(cells_below,
                             [](const Cell& cell) { return !GetPattern(cell).empty(); });
  };
  return FindColumn(rows, shares_pattern) != nullptr && FindColumn(rows, is_label) == nullptr;
}

// Returns NaN if `cell` is not a plain number.
double GetNumber(const Cell& cell) {
  return ParseNumber<double>(TrimWhitespace(cell.text))
      .value_or(std::numeric_limits<double>::quiet_NaN());
}

std::vector<double> GetDataNumbers(const Row& row) {
  std::vector<double> numbers;
  for (const Cell& cell : row.cells) {
    if (IsDataCell(cell)) numbers.push_back(GetNumber(cell));
  }
  return numbers;
}

bool IsYear(double number) {
  return number >= 1900 && number <= 2100 && number == static_cast<int>(number);
}

bool IsSorted(const std::vector<double>& numbers, const auto& comparator) {
  return std::ranges::adjacent_find(numbers, std::not_fn(comparator)) == numbers.end();
}

// Returns whether `years` are consecutive, or are all multiples of five, in either direction.
bool IsRegularSeries(const std::vector<double>& years) {
  const auto is_multiple_of_five = [](double year) { return static_cast<int>(year) % 5 == 0; };
  return IsSorted(years, [](double a, double b) { return b == a + 1; }) ||
         IsSorted(years, [](double a, double b) { return b == a - 1; }) ||
         (std::ranges::all_of(years, is_multiple_of_five) &&
          (IsSorted(years, std::less()) || IsSorted(years, std::greater())));
}

// Matches a row such as "country,2029,2030".
bool IsWordsAndYears(const Row& row) {
  const std::vector<double> years = GetDataNumbers(row);
  return years.size() > 1 && std::ranges::all_of(years, IsYear) && !IsDataCell(row.cells.front()) &&
         (IsSorted(years, std::less()) || IsRegularSeries(years));
}

// Matches a first row such as "currency,2030-01-01,2030-02-01" above columns that have no dates.
bool IsWordsAndDates(std::span<const Row> rows) {
  const auto date_count = std::ranges::count_if(rows.front().cells, IsDateOrTimeCell);
  if (date_count == 0 || date_count != std::ranges::count_if(rows.front().cells, IsDataCell)) {
    return false;
  }
  const auto is_above_dates = [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    return IsDateOrTimeCell(first_row_cell) && std::ranges::any_of(cells_below, IsDateOrTimeCell);
  };
  // A single date above words may equally be export metadata, such as "Exported,2030-04-01".
  const auto is_above_values = [&](const Cell& first_row_cell,
                                   const std::vector<Cell>& cells_below) {
    return IsDateOrTimeCell(first_row_cell) && !cells_below.empty() &&
           (date_count > 1 || std::ranges::all_of(cells_below, IsDataCell));
  };
  return FindColumn(rows, is_above_dates) == nullptr &&
         FindColumn(rows, is_above_values) != nullptr;
}

// Classifies a first row of words and years, which is data in "Ann,2001,2020\nBo,1999,2021".
HeaderGuess GuessYearHeader(std::span<const Row> rows) {
  if (rows.size() == 1) return {.is_header = IsRegularSeries(GetDataNumbers(rows.front()))};
  // Returns the first year if the column below every year is mostly in [`min`, `max`], or else
  // null.
  const auto find_year_above = [&](double min, double max) {
    const auto is_between = [&](const Cell& cell) {
      return GetNumber(cell) >= min && GetNumber(cell) <= max;
    };
    const auto is_out_of_range = [&](const Cell& first_row_cell,
                                     const std::vector<Cell>& cells_below) {
      return IsDataCell(first_row_cell) && !cells_below.empty() &&
             !IsTrueForMajority(cells_below, is_between);
    };
    return FindColumn(rows, is_out_of_range) != nullptr
               ? nullptr
               : &*std::ranges::find_if(rows.front().cells, IsDataCell);
  };
  const Cell* year_above_years = find_year_above(1800, 2200);
  const bool is_regular = IsRegularSeries(GetDataNumbers(rows.front()));
  if (!is_regular && year_above_years != nullptr) return {};
  const Cell* ambiguous_cell =
      is_regular ? year_above_years : find_year_above(kMinNearYear, kMaxNearYear);
  return {true, ambiguous_cell != nullptr ? ambiguous_cell->text : ""};
}

// Returns a first-row number or date above values of the same kind, or null. An ascending series
// of numbers counts as labels.
const Cell* FindDataAboveData(std::span<const Row> rows) {
  const std::vector<double> numbers = GetDataNumbers(rows.front());
  if (numbers.size() > 1 && IsSorted(numbers, std::less())) return nullptr;
  return FindColumn(rows, [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    const auto has_same_kind = [&](const Cell& cell) {
      return IsDataCell(cell) && IsDateOrTimeCell(cell) == IsDateOrTimeCell(first_row_cell);
    };
    // pandas uses "0" as a default column name.
    return IsDataCell(first_row_cell) && !IsYear(GetNumber(first_row_cell)) &&
           first_row_cell.text != "0" && IsTrueForMajority(cells_below, has_same_kind);
  });
}

// Returns a first-row word that recurs in its column, such as "yes" in "Ann,yes\nBo,no\nCy,yes".
// The first column is ignored, because a list of field names may contain its own header.
const Cell* FindRepeatedWord(std::span<const Row> rows) {
  const Cell* first_cell = &rows.front().cells.front();
  const auto is_repeated = [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    return std::ranges::contains(cells_below, first_row_cell.text, &Cell::text);
  };
  // Concatenated files repeat the entire header row.
  const auto is_repeated_header = [&](const Row& row) {
    return std::ranges::equal(row.cells, rows.front().cells, {}, &Cell::text, &Cell::text);
  };
  if (std::ranges::any_of(rows.subspan(1), is_repeated_header)) return nullptr;
  return FindColumn(rows, [&](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    return &first_row_cell != first_cell && is_repeated(first_row_cell, cells_below);
  });
}

// Returns a cell of an all-word first row that suggests a data row with missing values: "Ann" in
// "Ann,,Paris\nBo,12,Rome", or the email address in "Ann,ann@example.org\nBo,".
const Cell* FindSparseRowValue(std::span<const Row> rows) {
  const std::vector<Cell>& cells = rows.front().cells;
  const auto is_data = [](const Cell& cell) { return IsDataCell(cell) || HasValuePattern(cell); };
  // pandas leaves its index column unnamed.
  for (size_t index = IsFilled(cells.front()) ? 0 : 1; index < cells.size(); ++index) {
    if (!HasValue(cells[index]) && IsTrueForMajority(GetCellsBelow(rows, index), is_data)) {
      return FindColumn(rows, [](const Cell&, const std::vector<Cell>&) { return true; });
    }
  }
  return FindColumn(rows, [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    return cells_below.empty() && HasValuePattern(first_row_cell);
  });
}

// Returns the only year in the first row if the values below it have another magnitude. That row is
// a header in "country,2030\nFR,12", but data in "Rent,2000\nFood,350".
const Cell* FindSingleYearLabel(std::span<const Row> rows) {
  if (IsDataCell(rows.front().cells.front()) || GetDataNumbers(rows.front()).size() != 1) {
    return nullptr;
  }
  return FindColumn(rows, [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
    const auto is_near_year = [](const Cell& cell) {
      return GetNumber(cell) >= kMinNearYear && GetNumber(cell) <= kMaxNearYear;
    };
    return IsYear(GetNumber(first_row_cell)) && !cells_below.empty() &&
           std::ranges::none_of(cells_below, is_near_year);
  });
}

}  // namespace

bool HasLabelAboveData(std::span<const Row> rows) {
  return FindColumn(rows, [](const Cell& first_row_cell, const std::vector<Cell>& cells_below) {
           return IsWord(first_row_cell) && IsTrueForMajority(cells_below, IsDataCell);
         }) != nullptr;
}

bool HasOnlyLabels(std::span<const Row> rows) {
  return IsAllWords(rows.front()) || IsWordsAndYears(rows.front()) || IsWordsAndDates(rows);
}

HeaderGuess GuessHeader(std::span<const Row> rows) {
  const Cell* ambiguous_cell = nullptr;
  if (HasLabelAboveData(rows)) {
    ambiguous_cell = FindDataAboveData(rows);
  } else if (IsWordsAndYears(rows.front())) {
    return GuessYearHeader(rows);
  } else if (IsAllWords(rows.front()) && !SharesPattern(rows)) {
    ambiguous_cell = FindRepeatedWord(rows);
    if (ambiguous_cell == nullptr) ambiguous_cell = FindSparseRowValue(rows);
  } else {
    ambiguous_cell = FindSingleYearLabel(rows);
    if (ambiguous_cell == nullptr) return {.is_header = IsWordsAndDates(rows)};
  }
  return {true, ambiguous_cell != nullptr ? ambiguous_cell->text : ""};
}

}  // namespace penstock::tabular
