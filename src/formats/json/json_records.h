#pragma once

#include <vector>

#include "columnar/json_text.h"
#include "formats/tabular/input.h"
#include "formats/tabular/options.h"

namespace penstock::tabular {

// Iterates over the elements of a file's top-level array, or over its sequence of JSON values.
class JsonRecords {
 public:
  static Result<JsonRecords> Open(const Input& input, const Options& options);

  // Returns null after the last record. The tokens are valid until the next call.
  Result<const JsonToken*> Next();

  // The line on which the last returned record begins.
  int64_t line() const { return record_line_; }
  int64_t skipped_line_count() const { return skipped_line_count_; }
  // The line of the first unpaired surrogate escape, which is read as U+FFFD; 0 if there is none.
  int64_t unpaired_surrogate_line() const { return unpaired_surrogate_line_; }

 private:
  explicit JsonRecords(TextWindow window) : window_(std::move(window)) {}

  // Skips whitespace, and returns the next byte, or -1 at end of file.
  Result<int> PeekByte();
  void Consume(size_t count);
  // Skips the array's commas and closing bracket. Returns false after the last record.
  Result<bool> FindRecord();
  Result<JsonScanResult> ScanRecord();
  Result<> ExtendWindow();
  // Returns false if the window contains no unpaired surrogate escape.
  bool ReplaceUnpairedSurrogates();
  std::unexpected<Error> MakeSyntaxError(size_t offset) const;

  TextWindow window_;
  std::string name_;
  std::vector<JsonToken> tokens_;
  bool skips_malformed_lines_ = false;
  bool in_array_ = false;
  bool has_read_element_ = false;
  int64_t line_ = 1;
  int64_t record_line_ = 1;
  int64_t skipped_line_count_ = 0;
  int64_t unpaired_surrogate_line_ = 0;
  bool has_checked_surrogates_ = false;  // Reset when the window is extended.
};

}  // namespace penstock::tabular
