#include "formats/tabular/grid_inference.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "formats/tabular/column_inference.h"
#include "formats/tabular/layout.h"

namespace penstock::tabular {
namespace {

constexpr size_t kHeadRows = 60;
constexpr size_t kMaxWarnings = 12;
constexpr size_t kMaxRowCacheBytes = 32 << 20;

std::unexpected<Error> MakeMalformedRowError(const Row& row, const GridPart& part,
                                             std::string_view delimiter) {
  const std::string location = Format("Line {} of {}", row.line, part.input.name);
  const std::string ignore_errors_hint = "To skip such rows, set ignore_errors = true.";
  if (!row.parse_error.empty()) {
    return MakeError(code::kInvalidInput, Format("{} {}.", location, row.parse_error),
                     {"If the file does not use quoting, set quote = ''. If it uses another escape "
                      "character, set escape.",
                      ignore_errors_hint});
  }
  return MakeError(
      code::kInvalidInput,
      Format("{} has {} field{}, beginning with {}, where the table's first line has {}.", location,
             row.cells.size(), row.cells.size() == 1 ? "" : "s",
             QuoteForMessage(row.cells.front().text), part.width),
      {"To keep such rows, padded with NULL, set null_padding = true.", ignore_errors_hint,
       Format("If the table starts on a later line, set skip. If {} is not the delimiter, set "
              "delim.",
              QuoteForMessage(delimiter))});
}

// The count and first line of the skipped rows of one kind, for a warning.
struct SkippedRows {
  int64_t count = 0;
  int64_t first_line = 0;

  void AddRow(int64_t line) { first_line = count++ == 0 ? line : first_line; }
  std::string FormatWarning(std::string_view kind, const GridPart& part) const {
    return Format("Skipped {} {} row{} of {}, from {} {}.", count, kind, count == 1 ? "" : "s",
                  part.input.name, part.GetLineLabel(), first_line);
  }
};

// The first pass, which finds the table in each file and infers the column types.
class InferencePass {
 public:
  InferencePass(Grid& grid, Table& table, const Context& context)
      : grid_(grid), table_(table), context_(context) {}

  Result<> ReadFile(const Input& input) {
    const auto reader = TRY(grid_.open_rows(input, grid_.options));
    reader_ = reader.get();
    GridPart& part = grid_.parts.emplace_back(input, reader->delimiter().empty());
    std::deque<std::string> texts;
    std::vector<Row> head = TRY(ReadHead(texts));
    TRY(FindTable(head, part));

    RowClassifier classifier(part, grid_.options);
    empty_rows_ = malformed_rows_ = pending_empty_rows_ = {};
    totals_line_ = 0;
    has_quotes_ = false;
    if (part.is_sheet) part.row_cache.emplace(kMaxRowCacheBytes - cached_bytes_);
    bool has_more_rows = true;
    for (Row& row : head) has_more_rows = has_more_rows && TRY(ProcessRow(row, classifier, part));
    for (Row row; has_more_rows && TRY(reader->Next(row));)
      has_more_rows = TRY(ProcessRow(row, classifier, part));
    if (part.row_cache && !part.row_cache->Finish()) part.row_cache.reset();
    if (part.row_cache) cached_bytes_ += part.row_cache->GetByteSize();
    EndFile(part);

    for (std::string& warning : reader->GetWarnings()) AddWarning(std::move(warning));
    if (empty_rows_.count > 0) AddWarning(empty_rows_.FormatWarning("empty", part));
    if (malformed_rows_.count > 0) AddWarning(malformed_rows_.FormatWarning("malformed", part));
    if (totals_line_ > 0) {
      AddWarning(
          Format("The last row of {}, at {} {}, appears to be a row of totals. It is included, so "
                 "filter it out before aggregating.",
                 input.name, part.GetLineLabel(), totals_line_));
    }
    return {};
  }

  Result<> FinalizeSchema() {
    std::vector<size_t> output_indexes;
    std::vector<size_t> code_indexes;
    for (DiscoveredColumn& column : columns_) {
      const bool is_included = column.is_named || !column.inference.empty();
      output_indexes.push_back(is_included ? grid_.names.size() : SIZE_MAX);
      if (!is_included) continue;
      grid_.names.push_back(column.name);
      grid_.plans.push_back(column.inference.FinalizePlan(column.name, locale_));
      if (column.inference.may_hold_codes()) code_indexes.push_back(output_indexes.back());
      table_.columns.push_back({.is_missing_in_a_file = column.file_count < files_with_rows_});
      if (column.file_count < files_with_rows_ && !grid_.options.union_by_name) {
        AddWarning(Format("Only {} of the {} files have the column {}. It is NULL for the others.",
                          column.file_count, files_with_rows_, QuoteForMessage(column.name)));
      }
    }
    for (GridPart& part : grid_.parts) {
      for (size_t& column : part.column_index_by_cell) column = output_indexes[column];
    }
    if (grid_.names.empty()) {
      const GridPart& part = grid_.parts.front();
      if (!part.is_sheet) {
        return MakeError(code::kInvalidInput, Format("{} is empty.", part.input.name),
                         {"Export or download the file again."});
      }
      AddWarning(Format("The sheet of {} is empty.", part.input.name));
      grid_.names.emplace_back("A");
      grid_.plans.emplace_back();
      table_.columns.emplace_back();
    }
    return DetectCollisions(grid_, code_indexes, context_);
  }

 private:
  struct DiscoveredColumn {
    std::string name;
    bool is_named;
    ColumnInference inference;
    size_t file_count = 0;
  };

  void AddWarning(std::string warning) {
    if (table_.warnings.size() < kMaxWarnings) {
      table_.warnings.push_back(std::move(warning));
    } else if (table_.warnings.size() == kMaxWarnings) {
      table_.warnings.emplace_back(
          "More warnings were omitted. Read fewer files at once to see them.");
    }
  }

  void EndFile(const GridPart& part) {
    const std::string_view delimiter = reader_->delimiter();
    FileContext file{.index = grid_.parts.size() - 1,
                     .name = part.input.name,
                     .line_label = part.GetLineLabel(),
                     .locale = {.is_comma_delimited = delimiter == ",",
                                .is_semicolon_delimited = delimiter == ";",
                                .quotes_single_column = delimiter == "\n" && has_quotes_}};
    locale_.is_comma_delimited = file.locale.is_comma_delimited;
    for (const size_t index : part.column_index_by_cell) {
      columns_[index].inference.UpdateLocale(file.locale);
      columns_[index].inference.UpdateLocale(locale_);
    }
    for (const size_t index : part.column_index_by_cell) columns_[index].inference.EndFile(file);
  }

  // Returns up to `kHeadRows` rows from the first non-empty one. `texts` owns the cells' text.
  Result<std::vector<Row>> ReadHead(std::deque<std::string>& texts) {
    std::vector<Row> head;
    for (Row row; head.size() < kHeadRows && TRY(reader_->Next(row));) {
      TRY(context_.CheckActive());
      if (head.empty() && row.parse_error.empty() && std::ranges::none_of(row.cells, IsFilled))
        continue;
      for (Cell& cell : row.cells) {
        cell.text = cell.text.empty() ? std::string_view() : texts.emplace_back(cell.text);
      }
      head.push_back(row);
    }
    return head;
  }

  Result<> FindTable(const std::vector<Row>& head, GridPart& part) {
    std::vector<Row> non_empty_rows;
    std::ranges::copy_if(head, std::back_inserter(non_empty_rows), [](const Row& row) {
      return row.parse_error.empty() && std::ranges::any_of(row.cells, IsFilled);
    });
    if (head.empty()) return {};
    const Layout layout =
        non_empty_rows.empty() ? Layout() : FindLayout(non_empty_rows, grid_.options);
    if (!head.front().parse_error.empty() && layout.title_row_count == 0) {
      return MakeMalformedRowError(head.front(), part, reader_->delimiter());
    }
    const Row& first_row = non_empty_rows[layout.title_row_count];
    if (layout.title_row_count > 0) {
      AddWarning(
          Format("Skipped the rows above {} {} of {} as a title, beginning with {}. If the table "
                 "starts elsewhere, set {}.",
                 part.GetLineLabel(), first_row.line, part.input.name,
                 QuoteForMessage(std::ranges::find_if(non_empty_rows[0].cells, IsFilled)->text),
                 part.is_sheet ? "range" : "skip"));
    }
    if (!layout.has_header && !grid_.options.header && grid_.options.names.empty()) {
      AddWarning(
          Format("No header was detected in {}. If its first row is a header, set header = true.",
                 part.input.name));
    }
    if (!layout.ambiguous_value.empty()) {
      AddWarning(
          Format("Used {} {} of {} as the header, although {} resembles the values below it. If "
                 "that row is data, set header = false.",
                 part.GetLineLabel(), first_row.line, part.input.name,
                 QuoteForMessage(layout.ambiguous_value)));
    }
    ++files_with_rows_;
    part.first_line = first_row.line + (layout.has_header ? 1 : 0);
    part.width = part.named_width = first_row.cells.size();
    while (layout.has_header && !IsFilled(first_row.cells[part.named_width - 1]))
      --part.named_width;
    if (part.width > kMaxColumns) return MakeColumnLimitError(part.input.name);
    AssignColumnNames(first_row, layout.has_header, part);
    return {};
  }

  void AssignColumnNames(const Row& first_row, bool has_header, GridPart& part) {
    std::vector<std::string> names;
    std::vector<bool> is_named;
    for (size_t i = 0; i < part.width; ++i) {
      std::string name(has_header && IsFilled(first_row.cells[i])
                           ? TrimWhitespace(first_row.cells[i].text)
                           : "");
      if (grid_.options.normalize_names) name = ToSnakeCase(name);
      if (i < grid_.options.names.size()) name = grid_.options.names[i];
      is_named.push_back(!name.empty() || (!has_header && !part.is_sheet));
      names.push_back(name.empty() ? reader_->GetDefaultColumnName(i, part.width) : name);
    }
    for (std::string& warning : MakeNamesUnique(names)) AddWarning(std::move(warning));
    for (size_t i = 0; i < names.size(); ++i) AddColumn(names[i], is_named[i], part);
  }

  void AddColumn(const std::string& name, bool is_named, GridPart& part) {
    const auto [entry, is_new] = index_by_name_.emplace(ToLower(name), columns_.size());
    if (is_new) columns_.push_back({name, is_named, ColumnInference(grid_.options)});
    if (std::ranges::contains(part.column_index_by_cell, entry->second)) {
      return AddColumn(name + "_1", is_named, part);
    }
    ++columns_[entry->second].file_count;
    part.column_index_by_cell.push_back(entry->second);
  }

  // Returns false if `row` is past the end of the table.
  Result<bool> ProcessRow(Row& row, RowClassifier& classifier, GridPart& part) {
    if (++processed_row_count_ % 1024 == 0) TRY(context_.CheckActive());
    if (row.line < part.first_line) return true;
    if (part.row_cache) part.row_cache->AddRow(row);
    switch (classifier.ClassifyRow(row)) {
      case RowKind::kEnd:
        return false;
      case RowKind::kEmpty:
        // Report an empty line only if it has `part.width` fields, since it may then be a row of
        // NULLs.
        if (!part.is_sheet && row.cells.size() == part.width) pending_empty_rows_.AddRow(row.line);
        return true;
      case RowKind::kMalformed:
        if (!grid_.options.ignore_errors)
          return MakeMalformedRowError(row, part, reader_->delimiter());
        malformed_rows_.AddRow(row.line);
        return true;
      case RowKind::kData:
        break;
    }
    empty_rows_ = pending_empty_rows_;
    for (size_t i = part.column_index_by_cell.size(); i < row.cells.size(); ++i) {
      if (i >= kMaxColumns) return MakeColumnLimitError(part.input.name);
      const auto& user_names = grid_.options.names;
      AddColumn(
          i < user_names.size() ? user_names[i] : reader_->GetDefaultColumnName(i, part.width),
          false, part);
    }
    for (size_t i = 0; i < row.cells.size(); ++i) {
      columns_[part.column_index_by_cell[i]].inference.profile().ObserveCell(row.cells[i],
                                                                             row.line);
    }
    has_quotes_ |= row.has_quotes;
    totals_line_ = row.line > part.first_line && IsTotalsRow(row) ? row.line : 0;
    ++table_.row_count;
    return true;
  }

  Grid& grid_;
  Table& table_;
  const Context& context_;
  std::vector<DiscoveredColumn> columns_;
  std::unordered_map<std::string, size_t> index_by_name_;
  InferredLocale locale_;  // Combined over all files.
  size_t files_with_rows_ = 0;
  uint64_t processed_row_count_ = 0;
  size_t cached_bytes_ = 0;

  // The state of the current file.
  RowReader* reader_ = nullptr;
  SkippedRows empty_rows_;
  SkippedRows pending_empty_rows_;  // Also counts empty rows after the last data row.
  SkippedRows malformed_rows_;
  int64_t totals_line_ = 0;
  bool has_quotes_ = false;
};

}  // namespace

Result<> InferGridSchema(const std::vector<Input>& inputs, Grid& grid, Table& table,
                         const Context& context) {
  InferencePass inference_pass(grid, table, context);
  for (const Input& input : inputs) TRY(inference_pass.ReadFile(input));
  return inference_pass.FinalizeSchema();
}

}  // namespace penstock::tabular
