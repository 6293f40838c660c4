#include "services/shell/output_capture.h"

#include "base/format.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "services/files/spill_cache.h"

namespace penstock {
namespace {

constexpr size_t kMaxCharacters = 30'000;
constexpr size_t kHeadBytes = 23'000;
constexpr size_t kTailBytes = 6000;
constexpr size_t kMaxDocumentBytes = 4 << 20;
// An MCP reply escapes a document twice, and clients disconnect on a line over 10 MiB.
constexpr size_t kMaxEscapedBytes = 9 << 20;

bool IsUtf8LeadByte(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

Result<> OutputCapture::Append(std::string_view bytes) {
  total_bytes_ += bytes.size();
  if (total_bytes_ <= kMaxDocumentBytes) {
    head_ += bytes;
    return {};
  }
  if (!file_) TRY(OpenSpillFile());
  return WriteAll(file_->fd(), bytes);
}

Result<CapturedOutput> OutputCapture::Finish() {
  if (!file_ && (IsShort() || IsJsonDocument())) return CapturedOutput{.text = std::move(head_)};
  if (!file_) TRY(OpenSpillFile());
  TRY(file_->Commit(/*is_durable=*/false));
  lseek(file_->fd(), -static_cast<off_t>(kTailBytes), SEEK_END);
  std::string tail = TRY(ReadAll(file_->fd(), kTailBytes, stream_name_));
  tail.erase(tail.begin(), std::ranges::find_if(tail, IsUtf8LeadByte));
  const std::string path = GetCachePath(file_name_);
  return CapturedOutput{
      .text = Format("{}\n[cut: all {} are in {}]\n{}", TruncateUtf8(head_, kHeadBytes),
                     FormatByteSize(total_bytes_), path, tail),
      .spill_path = path};
}

bool OutputCapture::IsShort() const {
  // Invalid UTF-8 bytes are not counted as lead bytes, but each becomes one character in the reply.
  return total_bytes_ <= kMaxCharacters ||
         (IsUtf8(head_) &&
          std::cmp_less_equal(std::ranges::count_if(head_, IsUtf8LeadByte), kMaxCharacters));
}

bool OutputCapture::IsJsonDocument() const {
  const std::string_view text = TrimWhitespace(head_);
  return (text.starts_with('{') || text.starts_with('[')) && Json::accept(text) &&
         SerializeJson(SerializeJson(head_)).size() <= kMaxEscapedBytes;
}

Result<> OutputCapture::OpenSpillFile() {
  file_name_ = Format("shell-{}-{}.txt", GenerateRandomHex(6), stream_name_);
  file_.emplace(TRY(StageCacheFile(workspace_, file_name_)));
  return WriteAll(file_->fd(), head_);
}

}  // namespace penstock
