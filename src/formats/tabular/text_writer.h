#pragma once

#include <span>
#include <string>
#include <vector>

#include "columnar/batch.h"

namespace penstock::tabular {

enum class TextFormat { kCsv, kTsv, kJson, kJsonLines };

// Writes rows to a file as text, formatting each value as the JSON encoder does.
class TextWriter final : public BatchSink {
 public:
  // If `escapes_formulas` is true, CSV text that a spreadsheet would evaluate gets a leading
  // apostrophe.
  TextWriter(int fd, TextFormat format, bool escapes_formulas)
      : fd_(fd), format_(format), escapes_formulas_(escapes_formulas) {}

  Result<> Write(Batch& batch) override;
  // Writes the closing bracket of a JSON array, and returns warnings.
  Result<std::vector<std::string>> Finish();

 private:
  bool IsJson() const { return format_ >= TextFormat::kJson; }
  void AppendHeader(const Batch& batch);
  void AppendRows(const Batch& batch, size_t first_row, std::span<std::string> lines);
  void AppendValue(const Column& column, size_t row, std::string& line);
  // Quotes the field that begins at offset `start` of `line`, if it needs quoting.
  void QuoteField(size_t start, bool is_text, std::string& line);

  int fd_;
  TextFormat format_;
  bool escapes_formulas_;
  bool has_header_ = false;
  bool has_rows_ = false;
  uint64_t escaped_formula_count_ = 0;
  std::vector<std::string> prefixes_;  // The delimiter or JSON key before each column's value.
  std::string out_;
};

}  // namespace penstock::tabular
