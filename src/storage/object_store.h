#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/error.h"

// The interface that a module implements with a vendor's SDK. Each method sends a single request;
// retries, paging and policy are in object_session.cc. Editing this file recompiles the SDK
// headers.
namespace penstock {

namespace code {
inline constexpr std::string_view kTransferFailed = "transfer_failed";
}  // namespace code

inline constexpr int kStoreConnectTimeoutSeconds = 10;
inline constexpr int kStoreStallTimeoutSeconds = 60;

// The metadata in which an upload records "<size>:<CRC-32C in hex>", for downloads to verify.
inline constexpr const char* kChecksumMetadata = "penstockcrc32c";

struct ObjectName {
  std::string bucket;
  std::string key;
};

struct ObjectInfo {
  std::string key;
  uint64_t size = 0;
  int64_t modified_millis = 0;
  std::string content_type;
  std::string version;
  bool is_directory = false;      // True if the metadata marks it as a directory.
  std::string recorded_checksum;  // See kChecksumMetadata.
  // Base64 digests of the entire object. Each is empty if the store does not provide it.
  std::string crc32c;
  std::string crc32;
  std::string crc64nvme;
  std::string md5;
};

struct ObjectPage {
  std::vector<ObjectInfo> objects;
  std::vector<std::string> prefixes;  // Common prefixes, or bucket names for `ListBuckets`.
  std::string next_token;
  bool is_truncated = false;  // Set by stores that report it separately from `next_token`.
};

struct ObjectRange {
  ObjectName name;
  std::string version;  // A mismatch fails with `already_exists`, like any precondition.
  uint64_t offset = 0;
  uint64_t length = 0;
};

struct NewObject {
  ObjectName name;
  uint64_t size = 0;
  std::string content_type;
  std::string recorded_checksum;
  std::string crc32c;  // Base64-encoded.
  // The version that the existing object must have. An empty string requires that no object exists,
  // and nullopt disables the precondition.
  std::optional<std::string> expected_version;
};

using ByteConsumer = std::function<Result<>(std::string_view)>;

// An upload in parts. The object is not visible before `Finish`.
class MultipartUpload {
 public:
  virtual ~MultipartUpload() = default;

  // Returns true if parts may be uploaded in any order, from several threads.
  virtual bool IsParallel() const { return true; }
  [[nodiscard]] virtual Result<> Put(size_t index, std::string_view bytes,
                                     const Context& context) = 0;
  // Returns the new object's version.
  [[nodiscard]] virtual Result<std::string> Finish(const Context& context) = 0;
  // Requests deletion of the uploaded parts.
  virtual void Abort(const Context& context) = 0;
};

// Thread-safe. A transient error is `retryable`. The store verifies all uploaded data against a
// digest.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  [[nodiscard]] virtual Result<ObjectPage> ListBuckets(const std::string& token,
                                                       const Context& context) = 0;
  // Lists the keys that begin with `prefix.key`, with "/" as the delimiter.
  [[nodiscard]] virtual Result<ObjectPage> List(const ObjectName& prefix, const std::string& token,
                                                int page_size, const Context& context) = 0;
  [[nodiscard]] virtual Result<ObjectInfo> HeadObject(const ObjectName& name,
                                                      const Context& context) = 0;
  // Reads the stored bytes without decoding any Content-Encoding.
  [[nodiscard]] virtual Result<> Read(const ObjectRange& range, const ByteConsumer& consume,
                                      const Context& context) = 0;
  // Returns the new object's version.
  [[nodiscard]] virtual Result<std::string> Put(const NewObject& object, std::string_view bytes,
                                                const Context& context) = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<MultipartUpload>> BeginUpload(
      const NewObject& object, size_t part_count, const Context& context) = 0;
};

// Builds the error for a store's response. `status` is the HTTP status, or 0 if no response
// arrived. Query strings, which may contain a signature, are redacted from `message`.
std::unexpected<Error> MakeStoreError(int status, std::string_view store_code,
                                      std::string_view message);

std::string ComputeMd5(std::string_view bytes);

// A connection's settings merged with its secrets, with `ca_file` always set.
using StoreSettings = std::map<std::string, std::string>;

}  // namespace penstock

// The entry point that each module exports. It sends no request.
extern "C" [[gnu::visibility("default")]] void PenstockOpenStore(
    penstock::StoreSettings& settings,
    penstock::Result<std::unique_ptr<penstock::ObjectStore>>& store);
