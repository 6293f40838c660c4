#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/handle.h"

namespace penstock::tabular {

// An input file. It is opened once for type inference, and again for each scan.
struct Input {
  std::string name;
  std::function<Result<Fd>()> open;
};

// A sliding window over a text file. It decompresses gzip and zstd, converts to UTF-8 from the
// encoding that `encoding` or a byte-order mark specifies, and removes the byte-order mark.
class TextWindow {
 public:
  static Result<TextWindow> Open(const Input& input, const std::string& encoding);

  // The view is valid until `Extend`. A sentinel line feed follows its last byte.
  std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  // Whether the text reaches the end of the file.
  bool is_complete() const { return is_complete_; }

  void Consume(size_t count) { begin_ += count; }
  // Overwrites `bytes.size()` bytes of the text, starting at `offset`.
  void Overwrite(size_t offset, std::string_view bytes) {
    bytes.copy(buffer_.data() + begin_ + offset, bytes.size());
  }
  // Reads more of the file into the window.
  Result<> Extend();

  // Reads up to `size` bytes into `bytes`, and returns the byte count, which is 0 at end of file.
  using Source = std::move_only_function<Result<size_t>(char* bytes, size_t size)>;

 private:
  TextWindow() = default;

  Source source_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool is_complete_ = false;
};

std::unexpected<Error> MakeInvalidUtf8Error(std::string_view name, int64_t line);

}  // namespace penstock::tabular
