#include "formats/tabular/text_writer.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "columnar/json_encoder.h"
#include "columnar/number.h"

namespace penstock::tabular {
namespace {

constexpr size_t kRowsPerBlock = 32;

// A negative number is not a formula. It occurs as text in a column of very long numbers.
bool IsFormula(std::string_view text) {
  text = TrimWhitespace(text);
  return !text.empty() && std::string_view("=+-@").contains(text[0]) &&
         !(text[0] == '-' && DecimalLiteral::Parse(text));
}

// Every common delimiter needs quoting, because a spreadsheet splits on its locale's delimiter.
bool NeedsQuotes(char c) {
  return c == '"' || c == ',' || c == ';' || c == '\t' || c == '\n' || c == '\r' || c == '|';
}

}  // namespace

void TextWriter::QuoteField(size_t start, bool is_text, std::string& line) {
  const std::string_view text = std::string_view(line).substr(start);
  if (is_text && escapes_formulas_ && IsFormula(text)) {
    ++escaped_formula_count_;
    line.replace(start, text.size(), QuoteByDoubling("'" + std::string(text), '"'));
  } else if ((is_text && (text.empty() || text[0] == ' ')) ||
             std::ranges::any_of(text, NeedsQuotes)) {
    line.replace(start, text.size(), QuoteByDoubling(text, '"'));
  }
}

void TextWriter::AppendHeader(const Batch& batch) {
  for (const Field& field : batch.fields) {
    const bool is_first = prefixes_.empty();
    if (IsJson()) {
      AppendJsonString(prefixes_.emplace_back(is_first ? "{" : ","), field.name);
      prefixes_.back() += ':';
    } else {
      out_ += prefixes_.emplace_back(is_first ? "" : format_ == TextFormat::kCsv ? "," : "\t");
      const size_t start = out_.size();
      QuoteField(start, true, out_.append(field.name));
    }
  }
  if (format_ != TextFormat::kJsonLines) out_ += IsJson() ? '[' : '\n';
}

void TextWriter::AppendValue(const Column& column, size_t row, std::string& line) {
  if (IsJson()) return AppendJsonValue(column, row, line);
  if (column.IsNull(row)) {
    // The NULL of a single-column row is quoted, because readers skip an empty line.
    if (prefixes_.size() == 1) line += "\"\"";
    return;
  }
  const size_t start = line.size();
  AppendCellText(column, row, line);
  QuoteField(start, column.type().id == TypeId::kText, line);
}

// Iterates column by column, because one row of a wide batch exceeds the CPU caches.
void TextWriter::AppendRows(const Batch& batch, size_t first_row, std::span<std::string> lines) {
  for (const auto& [field, prefix] : std::views::zip(batch.fields, prefixes_)) {
    for (size_t row = first_row; std::string& line : lines) {
      AppendValue(field.column, row++, line.append(prefix));
    }
  }
  for (std::string& line : lines) {
    if (format_ == TextFormat::kJson) out_ += std::exchange(has_rows_, true) ? ",\n" : "\n";
    out_.append(line).append(format_ == TextFormat::kJson ? "}" : IsJson() ? "}\n" : "\n");
    line.clear();
  }
}

Result<> TextWriter::Write(Batch& batch) {
  if (!std::exchange(has_header_, true)) AppendHeader(batch);
  std::array<std::string, kRowsPerBlock> lines;
  for (size_t first_row = 0; first_row < batch.row_count(); first_row += lines.size()) {
    AppendRows(batch, first_row,
               std::span(lines).first(std::min(lines.size(), batch.row_count() - first_row)));
  }
  batch.Clear();
  TRY(WriteAll(fd_, out_));
  out_.clear();
  return {};
}

Result<std::vector<std::string>> TextWriter::Finish() {
  if (format_ == TextFormat::kJson) TRY(WriteAll(fd_, "\n]\n"));
  if (escaped_formula_count_ == 0) return std::vector<std::string>();
  return std::vector{Format(
      "Text that begins with = + - or @ was prefixed with an apostrophe, so that spreadsheets do "
      "not evaluate it: {} value{}. For a file that only programs read, add --raw.",
      escaped_formula_count_, escaped_formula_count_ == 1 ? "" : "s")};
}

}  // namespace penstock::tabular
