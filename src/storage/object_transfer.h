#pragma once

#include "storage/object_store.h"

// Transfers and verifies one object, with retries. A large object is transferred in parallel parts.
namespace penstock {

// Returns the 16-byte MD5 digest of the first `size` bytes of `fd`.
Result<std::string> ComputeFileMd5(int fd, uint64_t size, const Context& context);

// If `max_bytes` is less than the object's size, downloads only that prefix and verifies no digest.
Result<> DownloadObject(ObjectStore& store, const ObjectName& name, int fd,
                        std::optional<uint64_t> max_bytes, const Context& context);

// Computes the checksums of `object`, uploads it, and returns its version.
Result<std::string> UploadObject(ObjectStore& store, NewObject object, int fd,
                                 const Context& context);

}  // namespace penstock
