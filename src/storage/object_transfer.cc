#include "storage/object_transfer.h"

#include <aws/checksums/crc.h>
#include <fcntl.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/format.h"
#include "base/handle.h"
#include "base/mutex.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "http_client/client.h"
#include "storage/transfer.h"

namespace penstock {
namespace {

constexpr uint64_t kPartBytes = 16 << 20;
constexpr uint64_t kMaxParts = 10'000;  // The limit of S3, which is the lowest of all stores.
constexpr uint64_t kParallelParts = 4;
constexpr uint64_t kBufferBytes = 128 << 20;

// The CRC of an object is combined from the CRCs of its parts, so no second pass is required.
struct CrcAlgorithm {
  int bytes;
  uint64_t (*extend)(uint64_t crc, std::string_view data);
  uint64_t (*combine)(uint64_t first_crc, uint64_t second_crc, uint64_t second_length);
};

template <int Bytes, auto Extend, auto Combine>
constexpr CrcAlgorithm kCrc = {
    Bytes,
    [](uint64_t crc, std::string_view data) -> uint64_t {
      return Extend(reinterpret_cast<const uint8_t*>(data.data()), data.size(), crc);
    },
    [](uint64_t first_crc, uint64_t second_crc, uint64_t length) -> uint64_t {
      return Combine(first_crc, second_crc, length);
    }};

constexpr CrcAlgorithm kCrc32 = kCrc<4, aws_checksums_crc32_ex, aws_checksums_crc32_combine>;
constexpr CrcAlgorithm kCrc32c = kCrc<4, aws_checksums_crc32c_ex, aws_checksums_crc32c_combine>;
constexpr CrcAlgorithm kCrc64 =
    kCrc<8, aws_checksums_crc64nvme_ex, aws_checksums_crc64nvme_combine>;

std::string EncodeBigEndian(const CrcAlgorithm& algorithm, uint64_t crc) {
  std::string bytes;
  for (int byte_index = algorithm.bytes - 1; byte_index >= 0; --byte_index)
    bytes += static_cast<char>(crc >> (8 * byte_index));
  return bytes;
}

class PartLayout {
 public:
  explicit PartLayout(uint64_t size)
      : size_(size),
        part_bytes_(kPartBytes * (1 + size / (kPartBytes * kMaxParts))),
        crcs_(size / part_bytes_ + (size % part_bytes_ != 0)) {}

  size_t count() const { return crcs_.size(); }
  uint64_t GetOffset(size_t index) const { return index * part_bytes_; }
  uint64_t GetLength(size_t index) const { return std::min(part_bytes_, size_ - GetOffset(index)); }
  uint64_t& GetMutableCrc(size_t index) { return crcs_[index]; }

  std::string CombineCrcs(const CrcAlgorithm& algorithm) const {
    uint64_t crc = 0;
    for (size_t index = 0; index < count(); ++index) {
      crc = algorithm.combine(crc, crcs_[index], GetLength(index));
    }
    return EncodeBigEndian(algorithm, crc);
  }

 private:
  uint64_t size_;
  uint64_t part_bytes_;
  std::vector<uint64_t> crcs_;
};

// An object's digest that is cheapest to verify. `bytes` is empty if the object has no digest.
struct Digest {
  const CrcAlgorithm* crc = nullptr;  // Null for MD5.
  std::string bytes;
};

Digest SelectDigest(const ObjectInfo& info) {
  const auto decode_base64 = [](const std::string& text) {
    return DecodeBase64(text).value_or("");
  };
  // A tool that rewrites an object may preserve its metadata; a size mismatch detects that.
  const std::vector<std::string> recorded = SplitString(info.recorded_checksum, ':');
  const bool is_current = recorded.size() == 2 && recorded[0] == std::to_string(info.size);
  const Digest digests[] = {{&kCrc32c, decode_base64(info.crc32c)},
                            {&kCrc64, decode_base64(info.crc64nvme)},
                            {&kCrc32, decode_base64(info.crc32)},
                            {&kCrc32c, is_current ? DecodeHex(recorded[1]).value_or("") : ""},
                            {nullptr, decode_base64(info.md5)}};
  for (const Digest& digest : digests) {
    if (std::ssize(digest.bytes) == (digest.crc ? digest.crc->bytes : 16)) return digest;
  }
  return {};
}

// Coalesces small network reads into blocks, which are much cheaper to write. The writers of one
// file share `write_mutex`, because they would otherwise spin on the kernel's inode lock.
class BlockWriter {
 public:
  BlockWriter(int fd, uint64_t offset, Mutex& write_mutex)
      : fd_(fd), offset_(offset), write_mutex_(write_mutex) {}

  Result<> Add(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view chunk = bytes.substr(0, kBlockBytes - block_.size());
      block_ += chunk;
      bytes.remove_prefix(chunk.size());
      if (block_.size() == kBlockBytes) TRY(Flush());
    }
    return {};
  }

  Result<> Flush() {
    const MutexLock lock(write_mutex_);
    TRY(WriteAt(fd_, offset_, block_));
    offset_ += block_.size();
    block_.clear();
    return {};
  }

 private:
  static constexpr size_t kBlockBytes = 512 << 10;

  int fd_;
  uint64_t offset_;
  Mutex& write_mutex_;
  std::string block_;
};

// Reads `range`, resuming after an interrupted response. An attempt that receives at least
// `kMinProgressBytes` resets the attempt count.
Result<> ReadRange(ObjectStore& store, ObjectRange range, const ByteConsumer& consume,
                   const Context& context) {
  constexpr uint64_t kMinProgressBytes = 1 << 20;
  for (int attempt_count = 1;; ++attempt_count) {
    uint64_t received_bytes = 0;
    auto result = store.Read(
        range,
        [&](std::string_view bytes) -> Result<> {
          if (bytes.size() > range.length - received_bytes) {
            return MakeError(
                code::kTransferFailed,
                Format("The store sent more bytes than the {} requested.", range.length));
          }
          received_bytes += bytes.size();
          return consume(bytes);
        },
        context);
    if (result && received_bytes < range.length)
      result = MakeStoreError(0, "", "the response ended early");
    if (result || (received_bytes == range.length && result.error().retryable)) return {};
    if (result.error().code == code::kAlreadyExists) return MakeSourceChangedError("The object");
    range.offset += received_bytes;
    range.length -= received_bytes;
    if (received_bytes >= kMinProgressBytes) attempt_count = 1;
    TRY(BackOffOrFail(std::move(result).error(), attempt_count, context));
  }
}

Result<std::string> UploadMultipart(ObjectStore& store, const NewObject& object, int fd,
                                    const Context& context) {
  PartLayout parts(object.size);
  const auto upload = TRY(
      RunWithRetries(context, [&] { return store.BeginUpload(object, parts.count(), context); }));
  const size_t thread_count = std::clamp<uint64_t>(kBufferBytes / parts.GetLength(0), 1,
                                                   upload->IsParallel() ? kParallelParts : 1);
  std::vector<std::string> buffers(thread_count);
  ByteCounter counter(object.size, context);
  const auto upload_part = [&](size_t index, size_t thread_index,
                               const Context& part_context) -> Result<> {
    std::string& bytes = buffers[thread_index];
    TRY(ReadAt(fd, parts.GetOffset(index), parts.GetLength(index), bytes));
    parts.GetMutableCrc(index) = kCrc32c.extend(0, bytes);
    TRY(RunWithRetries(part_context, [&] { return upload->Put(index, bytes, part_context); }));
    counter.Add(bytes.size());
    return {};
  };
  auto version = RunInParallel(parts.count(), thread_count, context, upload_part)
                     .and_then([&] -> Result<std::string> {
                       if (EncodeBase64(parts.CombineCrcs(kCrc32c)) != object.crc32c)
                         return MakeSourceChangedError("The file");
                       return RunWithRetries(context, [&] { return upload->Finish(context); });
                     });
  // The store bills for orphaned parts, so the abort also runs after a cancellation.
  if (!version) upload->Abort(http_client::MakeCleanupContext());
  return version;
}

}  // namespace

Result<std::string> ComputeFileMd5(int fd, uint64_t size, const Context& context) {
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> digest_context(EVP_MD_CTX_new());
  EVP_DigestInit(digest_context.get(), EVP_md5());
  TRY(ReadBlocks(fd, size, context, [&](std::string_view block) -> Result<> {
    EVP_DigestUpdate(digest_context.get(), block.data(), block.size());
    return {};
  }));
  std::string digest(16, '\0');
  EVP_DigestFinal(digest_context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

Result<> DownloadObject(ObjectStore& store, const ObjectName& name, int fd,
                        std::optional<uint64_t> max_bytes, const Context& context) {
  constexpr uint64_t kMaxObjectBytes = uint64_t{1} << 50;
  const ObjectInfo info =
      TRY(RunWithRetries(context, [&] { return store.HeadObject(name, context); }));
  if (info.size > kMaxObjectBytes) {
    return MakeError(code::kTransferFailed,
                     Format("The store reports an object size of {} bytes; the limit is {}.",
                            info.size, kMaxObjectBytes));
  }
  const uint64_t size = std::min(info.size, max_bytes.value_or(info.size));
  const Digest digest = size == info.size ? SelectDigest(info) : Digest();
  PartLayout parts(size);
  // Preallocation is only an optimization. Without it, ext4 allocates page by page, and flushes the
  // entire file before it renames it over another.
  if (parts.count() > 1 && CheckFreeSpace(fd, size)) {
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size));
  }
  ByteCounter counter(size, context);
  Mutex write_mutex;
  const auto download_part = [&](size_t index, size_t /*thread*/,
                                 const Context& part_context) -> Result<> {
    const ObjectRange range{name, info.version, parts.GetOffset(index), parts.GetLength(index)};
    BlockWriter writer(fd, range.offset, write_mutex);
    const auto write_bytes = [&](std::string_view bytes) {
      if (digest.crc)
        parts.GetMutableCrc(index) = digest.crc->extend(parts.GetMutableCrc(index), bytes);
      counter.Add(bytes.size());
      return writer.Add(bytes);
    };
    TRY(ReadRange(store, range, write_bytes, part_context));
    TRY(writer.Flush());
    // Starts asynchronous writeback of this part, which shortens the caller's sync.
    if (parts.count() > 1) {
      sync_file_range(fd, static_cast<off_t>(range.offset), static_cast<off_t>(range.length),
                      SYNC_FILE_RANGE_WRITE);
    }
    return {};
  };
  TRY(RunInParallel(parts.count(), kParallelParts, context, download_part));
  if (digest.bytes.empty()) return {};
  const std::string actual_digest =
      digest.crc ? parts.CombineCrcs(*digest.crc) : TRY(ComputeFileMd5(fd, size, context));
  if (actual_digest != digest.bytes) {
    return MakeError(code::kTransferFailed,
                     Format("The downloaded bytes have the checksum {}, but the store records {}.",
                            EncodeHex(actual_digest), EncodeHex(digest.bytes)),
                     {"Try again. If it persists, the stored object or its metadata is corrupt."});
  }
  return {};
}

Result<std::string> UploadObject(ObjectStore& store, NewObject object, int fd,
                                 const Context& context) {
  const bool is_small = object.size <= kPartBytes;
  std::string content;
  uint64_t crc = 0;
  TRY(ReadBlocks(fd, object.size, context, [&](std::string_view block) -> Result<> {
    crc = kCrc32c.extend(crc, block);
    if (is_small) content += block;
    return {};
  }));
  object.crc32c = EncodeBase64(EncodeBigEndian(kCrc32c, crc));
  object.recorded_checksum = Format("{}:{}", object.size, EncodeHex(EncodeBigEndian(kCrc32c, crc)));

  auto version = is_small
                     ? RunWithRetries(context, [&] { return store.Put(object, content, context); })
                     : UploadMultipart(store, object, fd, context);
  // If the response to a successful write is lost, the retry fails; a matching checksum detects
  // that.
  if (!version && (version.error().code == code::kAlreadyExists ||
                   version.error().code == code::kFileNotFound)) {
    const auto stored_info = store.HeadObject(object.name, context);
    if (stored_info && stored_info->recorded_checksum == object.recorded_checksum)
      return stored_info->version;
  }
  return version;
}

}  // namespace penstock
