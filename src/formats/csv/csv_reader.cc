#include "formats/csv/csv_reader.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "formats/csv/dialect_detection.h"
#include "formats/csv/stray_quote.h"

namespace penstock::tabular {
namespace {

constexpr size_t kMaxRowBytes = 64 << 20;

class CsvReader final : public RowReader {
 public:
  CsvReader(TextWindow window, std::string name, const Options& options)
      : window_(std::move(window)), name_(std::move(name)), options_(options) {}

  Result<> Start() {
    std::optional<std::string> delimiter = options_.delimiter;
    for (int64_t i = 0; i < options_.skip.value_or(0) && !window_.text().empty(); ++i) {
      TRY(SkipLine());
    }
    // Excel declares the delimiter in a first line such as "sep=;".
    if (const auto text = window_.text();
        text.size() > 5 && text.starts_with("sep=") && (text[5] == '\r' || text[5] == '\n')) {
      if (!delimiter) delimiter = text.substr(4, 1);
      TRY(SkipLine());
    }
    if (!window_.is_complete()) TRY(window_.Extend());
    while (!window_.is_complete() &&
           window_.text().find_first_of("\r\n") == std::string_view::npos) {
      TRY(ExtendWindow());
    }
    if (window_.text().substr(0, 4).contains('\0')) return MakeInvalidUtf8Error(name_, line_);
    splitter_.emplace(DetectDialect(window_.text(), window_.is_complete(), options_, delimiter));
    return {};
  }

  Result<bool> Next(Row& row) override {
    for (;;) {
      const std::string_view text = window_.text();
      if (text.empty() && window_.is_complete()) return false;
      if (!options_.comment.empty() && text.starts_with(options_.comment)) {
        TRY(SkipLine());
        continue;
      }
      const size_t length = splitter_->SplitRow(text, window_.is_complete(), row);
      if (length == 0) {
        TRY(ExtendWindow());
        continue;
      }
      if (length > kMaxRowBytes) return MakeRowTooLongError();
      row.line = std::exchange(line_, line_ + splitter_->line_count());
      window_.Consume(length);
      if (!IsUtf8(text.substr(0, length))) {
        if (!options_.ignore_errors) return MakeInvalidUtf8Error(name_, row.line);
        row.parse_error = "is not UTF-8";
      }
      if (splitter_->may_have_stray_quote() && !options_.quote && row.parse_error.empty() &&
          HasStrayQuote(row, delimiter())) {
        return MakeStrayQuoteError(row.line);
      }
      return true;
    }
  }

  std::string GetDefaultColumnName(size_t index, size_t count) const override {
    return Format("column{:0{}}", index, std::to_string(count - 1).size());
  }

  std::string_view delimiter() const override { return splitter_->dialect().delimiter; }

 private:
  Result<> ExtendWindow() {
    if (window_.text().size() < kMaxRowBytes) return window_.Extend();
    return MakeRowTooLongError();
  }

  std::unexpected<Error> MakeRowTooLongError() const {
    return MakeError(
        code::kLimitExceeded,
        Format("The row at line {} of {} is longer than {}.", line_, name_,
               FormatByteSize(kMaxRowBytes)),
        {"If that row has an unclosed quote and the file does not use quoting, set quote = ''."});
  }

  std::unexpected<Error> MakeStrayQuoteError(int64_t line) const {
    return MakeError(
        code::kInvalidInput,
        Format("Line {} of {} opens a quote that closes on a later line, although each of "
               "those lines has the field count of a complete row. If they are rows, set "
               "quote = ''. If they are one field, set quote = '\"'.",
               line, name_));
  }

  Result<> SkipLine() {
    RowSplitter line_splitter({.delimiter = "\n", .quote = 0});
    Row row;
    size_t length = 0;
    while ((length = line_splitter.SplitRow(window_.text(), window_.is_complete(), row)) == 0 &&
           !window_.is_complete()) {
      TRY(ExtendWindow());
    }
    window_.Consume(length);
    ++line_;
    return {};
  }

  TextWindow window_;
  std::string name_;
  const Options& options_;
  std::optional<RowSplitter> splitter_;
  int64_t line_ = 1;
};

}  // namespace

Result<std::unique_ptr<RowReader>> OpenCsv(const Input& input, const Options& options) {
  auto reader = std::make_unique<CsvReader>(TRY(TextWindow::Open(input, options.encoding)),
                                            input.name, options);
  TRY(reader->Start());
  return reader;
}

}  // namespace penstock::tabular
