#include "formats/json/json_records.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "formats/tabular/cell.h"

namespace penstock::tabular {
namespace {

constexpr size_t kMaxRecordBytes = 256 << 20;

// `find` is many times faster than `std::count` on long lines.
int64_t CountLineFeeds(std::string_view text) {
  int64_t count = 0;
  for (size_t offset = text.find('\n'); offset != text.npos; offset = text.find('\n', offset + 1))
    ++count;
  return count;
}

enum class Surrogate { kNone, kHigh, kLow };

// Classifies the escape sequence at the start of `text`.
Surrogate ClassifyEscape(std::string_view text) {
  const auto bytes = text.starts_with("\\u") ? DecodeHex(text.substr(2, 4)) : std::nullopt;
  if (!bytes || bytes->size() != 2) return Surrogate::kNone;
  const int prefix = static_cast<unsigned char>(bytes->front()) & ~3;
  return prefix == 0xD8 ? Surrogate::kHigh : prefix == 0xDC ? Surrogate::kLow : Surrogate::kNone;
}

}  // namespace

Result<JsonRecords> JsonRecords::Open(const Input& input, const Options& options) {
  JsonRecords records(TRY(TextWindow::Open(input, options.encoding)));
  records.name_ = input.name;
  const std::string name = ToLower(input.name);
  const bool is_ndjson = name.contains(".jsonl") || name.contains(".ndjson");
  records.in_array_ = TRY(records.PeekByte()) == '[' && options.is_array.value_or(!is_ndjson);
  if (records.in_array_) records.Consume(1);
  records.skips_malformed_lines_ = options.ignore_errors && !records.in_array_;
  return records;
}

void JsonRecords::Consume(size_t count) {
  line_ += CountLineFeeds(window_.text().substr(0, count));
  window_.Consume(count);
}

Result<> JsonRecords::ExtendWindow() {
  has_checked_surrogates_ = false;
  return window_.Extend();
}

// A program that truncates UTF-16 inside a surrogate pair writes escapes that UTF-8 cannot encode.
bool JsonRecords::ReplaceUnpairedSurrogates() {
  constexpr std::string_view kReplacement = "\\ufffd";
  if (std::exchange(has_checked_surrogates_, true)) return false;
  const std::string_view text = window_.text();
  bool has_replaced = false;
  for (size_t index = text.find('\\'); index != text.npos; index = text.find('\\', index + 2)) {
    if (!window_.is_complete() && index + 2 * kReplacement.size() > text.size()) break;
    const Surrogate surrogate = ClassifyEscape(text.substr(index));
    if (surrogate == Surrogate::kNone) continue;
    if (surrogate == Surrogate::kHigh &&
        ClassifyEscape(text.substr(index + kReplacement.size())) == Surrogate::kLow) {
      index += kReplacement.size();
      continue;
    }
    window_.Overwrite(index, kReplacement);
    has_replaced = true;
    if (unpaired_surrogate_line_ == 0) {
      unpaired_surrogate_line_ = line_ + CountLineFeeds(text.substr(0, index));
    }
  }
  return has_replaced;
}

Result<int> JsonRecords::PeekByte() {
  for (;;) {
    Consume(std::ranges::find_if_not(window_.text(), IsSpace) - window_.text().begin());
    if (!window_.text().empty()) return static_cast<unsigned char>(window_.text().front());
    if (window_.is_complete()) return -1;
    TRY(ExtendWindow());
  }
}

Result<bool> JsonRecords::FindRecord() {
  int next_byte = TRY(PeekByte());
  if (!in_array_) return next_byte >= 0;
  if (std::exchange(has_read_element_, true) && next_byte != ']') {
    if (next_byte != ',') return MakeSyntaxError(0);
    Consume(1);
    next_byte = TRY(PeekByte());
  }
  if (next_byte != ']') return true;
  Consume(1);
  in_array_ = false;
  if (TRY(PeekByte()) < 0) return false;
  return MakeError(code::kInvalidInput,
                   Format("{} has content after its top-level array, at line {}.", name_, line_),
                   {"If each line is one value, set format = 'newline_delimited'."});
}

Result<JsonScanResult> JsonRecords::ScanRecord() {
  // A scan that stops within this many bytes of the window's end may be inside a keyword or escape.
  constexpr size_t kMaxTokenLookahead = 12;
  for (;;) {
    const std::string_view text = window_.text();
    const JsonScanResult scan = ScanJson(text, tokens_);
    if (window_.is_complete() || scan.end + kMaxTokenLookahead < text.size()) {
      if (scan.is_valid || !ReplaceUnpairedSurrogates()) return scan;
      continue;
    }
    if (text.size() >= kMaxRecordBytes) {
      return MakeError(code::kLimitExceeded,
                       Format("The value at line {} of {} is larger than {}.", line_, name_,
                              FormatByteSize(kMaxRecordBytes)),
                       {"Save the records as one array, or one per line; those layouts have no "
                        "file size limit."});
    }
    TRY(ExtendWindow());
  }
}

Result<const JsonToken*> JsonRecords::Next() {
  while (TRY(FindRecord())) {
    const JsonScanResult scan = TRY(ScanRecord());
    if (scan.is_too_deep) {
      return MakeError(code::kLimitExceeded,
                       Format("The value at line {} of {} nests deeper than {} levels.", line_,
                              name_, kMaxJsonTextDepth));
    }
    if (scan.is_valid) {
      if (!IsUtf8(tokens_.front().text)) return MakeInvalidUtf8Error(name_, line_);
      record_line_ = line_;
      Consume(scan.end);
      return tokens_.data();
    }
    if (!skips_malformed_lines_) return MakeSyntaxError(scan.end);
    ++skipped_line_count_;
    while (!window_.text().contains('\n') && !window_.is_complete()) {
      Consume(window_.text().size());
      TRY(ExtendWindow());
    }
    Consume(std::min(window_.text().find('\n'), window_.text().size()));
  }
  return nullptr;
}

std::unexpected<Error> JsonRecords::MakeSyntaxError(size_t offset) const {
  const std::string_view text = window_.text();
  const std::string_view remaining_text = text.substr(offset, 30);
  const int64_t line = line_ + CountLineFeeds(text.substr(0, offset));
  return MakeError(
      code::kInvalidInput,
      Format("Malformed JSON at line {} of {}: {}.", line, name_,
             remaining_text.empty()
                 ? "unexpected end of file"
                 : QuoteForMessage(TruncateUtf8(remaining_text, 24)) + " is not expected"),
      {"Correct the file. If it has one record per line, ignore_errors = true skips the "
       "malformed lines."});
}

}  // namespace penstock::tabular
