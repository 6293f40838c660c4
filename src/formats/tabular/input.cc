#include "formats/tabular/input.h"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <cstring>

#include "base/format.h"
#include "base/text.h"

namespace penstock::tabular {
namespace {

using Source = TextWindow::Source;

constexpr size_t kBlockBytes = 256 << 10;

std::unexpected<Error> MakeDecompressionError(std::string_view name) {
  return MakeError(code::kInvalidInput,
                   Format("{} is truncated or corrupt, and cannot be decompressed.", name),
                   {"Download or export the file again."});
}

// zlib passes data through unchanged if it is not in gzip format.
Source CreateGzipSource(Fd fd, const std::string& name) {
  return [file = Handle<gzFile_s, gzclose>(gzdopen(fd.Release(), "rb")), name](
             char* bytes, size_t size) -> Result<size_t> {
    const int count = gzread(file.get(), bytes, static_cast<unsigned>(size));
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status == Z_ERRNO) return MakeErrnoError("Cannot read " + name);
    if (count < 0 || status != Z_OK) return MakeDecompressionError(name);
    return count;
  };
}

// Returns a source that yields `consumed_bytes`, followed by the rest of `source`.
Source CreateRewoundSource(Source source, std::string_view consumed_bytes) {
  return [source = std::move(source), consumed_bytes = std::string(consumed_bytes)](
             char* bytes, size_t size) mutable -> Result<size_t> {
    if (consumed_bytes.empty()) return source(bytes, size);
    const size_t count = consumed_bytes.copy(bytes, size);
    consumed_bytes.erase(0, count);
    return count;
  };
}

Source CreateZstdSource(Source source, const std::string& name) {
  return [source = std::move(source), name,
          stream = Handle<ZSTD_DStream, ZSTD_freeDStream>(ZSTD_createDStream()),
          compressed = std::vector<char>(kBlockBytes), in_buffer = ZSTD_inBuffer{},
          remaining_hint = size_t{0}](char* bytes, size_t size) mutable -> Result<size_t> {
    ZSTD_outBuffer out_buffer{bytes, size, 0};
    while (out_buffer.pos == 0) {
      if (in_buffer.pos == in_buffer.size)
        in_buffer = {compressed.data(), TRY(source(compressed.data(), compressed.size())), 0};
      if (in_buffer.size == 0 && remaining_hint == 0) break;
      remaining_hint = ZSTD_decompressStream(stream.get(), &out_buffer, &in_buffer);
      if (ZSTD_isError(remaining_hint) != 0 || (in_buffer.size == 0 && out_buffer.pos == 0))
        return MakeDecompressionError(name);
    }
    return out_buffer.pos;
  };
}

Result<Source> CreateDecodingSource(Source source, const std::string& name,
                                    const std::string& encoding) {
  iconv_t descriptor =
      iconv_open("UTF-8", ReplaceAll(ToLower(encoding), "latin-", "latin").c_str());
  if (descriptor == reinterpret_cast<iconv_t>(-1)) {
    return MakeError(code::kInvalidInput, Format("The encoding \"{}\" is not supported.", encoding),
                     {"Use a name such as 'windows-1252', 'latin-1', 'utf-16le' or 'shift_jis'."});
  }
  return [source = std::move(source), pending = std::string(), name, encoding,
          converter = Handle<void, iconv_close>(descriptor)](
             char* bytes, size_t size) mutable -> Result<size_t> {
    for (size_t remaining_output_bytes = size;;) {
      char* input_cursor = pending.data();
      size_t remaining_input_bytes = pending.size();
      const bool has_invalid_sequence =
          iconv(converter.get(), &input_cursor, &remaining_input_bytes, &bytes,
                &remaining_output_bytes) == SIZE_MAX &&
          errno == EILSEQ;
      pending.erase(0, pending.size() - remaining_input_bytes);
      if (remaining_output_bytes < size) return size - remaining_output_bytes;
      pending.resize(remaining_input_bytes + kBlockBytes);
      pending.resize(remaining_input_bytes +
                     TRY(source(pending.data() + remaining_input_bytes, kBlockBytes)));
      if (pending.empty()) return 0;
      if (has_invalid_sequence || pending.size() == remaining_input_bytes) {
        return MakeError(code::kInvalidInput, Format("{} is not {} text.", name, encoding),
                         {"Set the encoding option to the one that the file was saved in."});
      }
    }
  };
}

}  // namespace

Result<TextWindow> TextWindow::Open(const Input& input, const std::string& encoding) {
  TextWindow window;
  window.source_ = CreateGzipSource(TRY(input.open()), input.name);
  const auto rewind_source = [&] {
    const std::string_view consumed_bytes(window.buffer_.data(), std::exchange(window.end_, 0));
    return CreateRewoundSource(std::move(window.source_), consumed_bytes);
  };
  TRY(window.Extend());
  if (window.text().starts_with("\x28\xB5\x2F\xFD")) {
    window.source_ = CreateZstdSource(rewind_source(), input.name);
    TRY(window.Extend());
  }
  std::string source_encoding = encoding;
  if (window.text().starts_with("\xFF\xFE")) source_encoding = "utf-16le";
  if (window.text().starts_with("\xFE\xFF")) source_encoding = "utf-16be";
  if (EqualsIgnoringCase(source_encoding, "utf-16")) source_encoding += "le";
  if (!source_encoding.empty() && ToSnakeCase(source_encoding) != "utf_8" &&
      ToLower(source_encoding) != "utf8") {
    window.source_ = TRY(CreateDecodingSource(rewind_source(), input.name, source_encoding));
    TRY(window.Extend());
  }
  if (window.text().starts_with("\xEF\xBB\xBF")) window.Consume(3);
  return window;
}

// A record that extends past the window is rescanned, so the window at least doubles on each call.
Result<> TextWindow::Extend() {
  constexpr size_t kMaxCharacterBytes = 8;
  const size_t retained_bytes = end_ - begin_;
  std::memmove(buffer_.data(), buffer_.data() + begin_, retained_bytes);
  begin_ = 0;
  end_ = retained_bytes;
  const size_t target_size = retained_bytes + std::max(retained_bytes, kBlockBytes);
  if (buffer_.size() <= target_size) buffer_.resize(target_size + 1);
  for (is_complete_ = false; !is_complete_ && end_ + kMaxCharacterBytes < target_size;) {
    const size_t count = TRY(source_(buffer_.data() + end_, target_size - end_));
    end_ += count;
    is_complete_ = count == 0;
  }
  buffer_[end_] = '\n';
  return {};
}

std::unexpected<Error> MakeInvalidUtf8Error(std::string_view name, int64_t line) {
  return MakeError(
      code::kInvalidInput,
      Format("Line {} of {} is not UTF-8 text, so the encoding option must name its "
             "encoding. That option applies to every file of the call, and would misdecode a "
             "UTF-8 one: if a pattern or a list has both, read this file in a separate "
             "call.",
             line, name),
      {"Add it to the reader's call: encoding = 'windows-1252' is the most common."});
}

}  // namespace penstock::tabular
