#include "formats/xlsx/sheet_reader.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "formats/xlsx/cell_collector.h"

namespace penstock::xlsx {
namespace {

// Parses `options.range`: "B4:F90", "B4:F" or "B:F". A single "B4" extends to the end of the sheet.
Result<CellRange> ParseRange(const tabular::Options& options) {
  CellRange range;
  const auto corners = SplitString(ReplaceAll(options.range, "$", ""), ':');
  bool is_valid = corners.size() <= 2;
  for (size_t i = 0; is_valid && i < corners.size(); ++i) {
    const auto reference = CellReference::Parse(TrimWhitespace(corners[i]));
    CellReference& corner = i == 0 ? range.first : range.last;
    is_valid = reference.has_value();
    if (reference && reference->column > 0) corner.column = reference->column;
    if (reference && reference->row > 0) corner.row = reference->row;
  }
  if (!is_valid || range.first.column > range.last.column || range.first.row > range.last.row) {
    return MakeError(
        code::kInvalidInput,
        Format("The option range is \"{}\", which is not a cell range.", options.range),
        {"Write it as 'B4:F90', 'B4:F' or 'B4'."});
  }
  range.first.row += std::min<int64_t>(options.skip.value_or(0), INT32_MAX);
  return range;
}

std::string FormatSheetNames(const std::vector<Sheet>& sheets) {
  constexpr size_t kMaxListedNames = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(sheets.size(), kMaxListedNames); ++i) {
    names.push_back(tabular::QuoteForMessage(sheets[i].name));
  }
  return JoinStrings(names, ", ") + (sheets.size() > kMaxListedNames ? ", ..." : "");
}

class SheetReader final : public tabular::RowReader {
 public:
  SheetReader(Workbook workbook, CellRange range) : workbook_(std::move(workbook)), range_(range) {}

  Result<> Start(const tabular::Options& options) {
    const auto& sheets = workbook_.sheets;
    TRY(workbook_.LoadStylesAndStrings());
    if (options.sheet.empty() && !options.sheet_number) return StartDefaultSheet();
    for (const Sheet& sheet : sheets) {
      if (EqualsIgnoringCase(TrimWhitespace(sheet.name), TrimWhitespace(options.sheet)))
        return StartSheet(sheet);
    }
    const int64_t position = options.sheet_number.value_or(ParseNumber(options.sheet).value_or(0));
    if (position >= 1 && position <= std::ssize(sheets)) return StartSheet(sheets[position - 1]);
    return MakeError(code::kNotFound,
                     Format("{} has no sheet {}. Its sheets are {}.", workbook_.package.name(),
                            options.sheet_number ? std::to_string(*options.sheet_number)
                                                 : tabular::QuoteForMessage(options.sheet),
                            FormatSheetNames(sheets)),
                     {"Set sheet to one of those names, or to a position from 1."});
  }

  Result<bool> Next(tabular::Row& row) override {
    if (!TRY(FindRow())) return false;
    collector_->PopRow(row);
    return true;
  }

  std::string GetDefaultColumnName(size_t index, size_t /*count*/) const override {
    return FormatColumnLetters(index + range_.first.column - 1);
  }

  std::vector<std::string> GetWarnings() const override {
    std::vector<std::string> warnings = warnings_;
    if (collector_->uncalculated_count() > 0) {
      warnings.push_back(Format(
          "{} has formulas that were saved without a value, which are read as NULL: {}. Open "
          "it in a spreadsheet program and save it again.",
          workbook_.package.name(), collector_->uncalculated_count()));
    }
    if (const std::string column = collector_->FindZeroFormulaColumn(); !column.empty()) {
      warnings.push_back(Format(
          "Every formula in column {} of {} was saved with the value 0, which is read as 0. The "
          "workbook is flagged for recalculation, so open it in a spreadsheet program and save "
          "it again.",
          column, workbook_.package.name()));
    }
    return warnings;
  }

 private:
  Result<> StartSheet(const Sheet& sheet) {
    xml_.reset();
    collector_.emplace(workbook_, sheet, range_);
    xml_ = TRY(workbook_.package.OpenPart(sheet.part, *collector_));
    return {};
  }

  Result<> StartDefaultSheet() {
    std::vector<Sheet> sheets = workbook_.sheets;
    std::ranges::stable_partition(sheets, &Sheet::is_visible);
    for (const Sheet& sheet : sheets) {
      TRY(StartSheet(sheet));
      if (!TRY(FindRow())) continue;
      if (sheets.size() > 1) {
        warnings_.push_back(
            Format("Read the sheet {} of {}. Its sheets are {}; the option sheet "
                   "selects another.",
                   tabular::QuoteForMessage(sheet.name), workbook_.package.name(),
                   FormatSheetNames(workbook_.sheets)));
      }
      break;
    }
    return {};
  }

  Result<bool> FindRow() {
    while (!collector_->HasRow()) {
      collector_->DiscardConsumedRows();
      if (collector_->IsPastRange() || !TRY(xml_->ParseNextChunk())) return false;
    }
    return true;
  }

  Workbook workbook_;
  CellRange range_;
  std::optional<CellCollector> collector_;
  std::unique_ptr<XmlPart> xml_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<tabular::RowReader>> OpenSheet(const tabular::Input& input,
                                                      const tabular::Options& options) {
  const CellRange range = TRY(ParseRange(options));
  auto reader = std::make_unique<SheetReader>(TRY(Workbook::Open(input)), range);
  TRY(reader->Start(options));
  return reader;
}

Result<tabular::Table> ListSheets(const std::vector<tabular::Input>& inputs) {
  tabular::Table table{.columns = {{"position", {TypeId::kInt64}},
                                   {"name", {TypeId::kText}},
                                   {"visible", {TypeId::kBoolean}}},
                       .file_count = inputs.size()};
  std::vector<std::vector<Sheet>> sheets_by_file;
  for (const tabular::Input& input : inputs) {
    table.row_count += sheets_by_file.emplace_back(TRY(Workbook::Open(input)).sheets).size();
  }
  table.open = [sheets_by_file](size_t file) -> Result<tabular::RowAppender> {
    return [&sheets = sheets_by_file[file],
            position = int64_t{0}](std::span<Column* const> columns) mutable -> Result<bool> {
      if (position == std::ssize(sheets)) return false;
      const Sheet& sheet = sheets[position++];
      if (columns[0] != nullptr) columns[0]->Append(position);
      if (columns[1] != nullptr) columns[1]->AppendBytes(sheet.name);
      if (columns[2] != nullptr) columns[2]->Append(sheet.is_visible);
      return true;
    };
  };
  return table;
}

}  // namespace penstock::xlsx
