#include "services/files/remote_files.h"

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "crypto/digest.h"
#include "storage/transfer.h"

namespace penstock {
namespace {

constexpr size_t kMaxBinaryReadBytes = 3 << 10;

}  // namespace

api::StorageEntry DescribeRemoteEntry(const RemoteEntry& entry, bool is_detailed) {
  api::StorageEntry description{
      .name = entry.name, .type = entry.is_directory ? "folder" : "file", .path = entry.path};
  if (!is_detailed) return description;
  description.size = entry.size;
  if (entry.modified_millis) description.modified = FormatIsoTime(*entry.modified_millis);
  description.content_type = entry.content_type;
  return description;
}

Result<RemoteEntry> StatRemoteFile(StorageSession& session, const std::string& path,
                                   const Context& context) {
  RemoteEntry file = TRY(session.Stat(path, context));
  if (!file.is_directory) return file;
  return MakeError(code::kInvalidInput, Format("{} is a directory.", EscapeControlCharacters(path)),
                   {"List its files with `connection browse`, and specify one."});
}

Result<api::StorageListing> ListRemotePage(StorageSession& session, const std::string& path,
                                           const ListingOptions& options, const Context& context) {
  api::StorageListing listing{.remote_path = path};
  const int64_t end_offset = options.offset + options.limit;
  int64_t entry_count = 0;
  const auto visit_entry = [&](const RemoteEntry& entry) {
    if (++entry_count > end_offset) return false;
    if (entry_count > options.offset)
      listing.data.push_back(DescribeRemoteEntry(entry, options.is_detailed));
    return true;
  };
  const bool is_root = path.empty() || path == "/";
  if (const auto buckets = is_root ? TRY(session.ListBuckets(context)) : std::nullopt) {
    listing.next_actions = {"Choose a bucket: remote paths here are <bucket>/<path>."};
    listing.buckets = {.available_buckets = *buckets, .next_actions = listing.next_actions};
    for (const std::string& name : *buckets)
      visit_entry({.name = name, .path = name, .is_directory = true});
  } else if (const auto list_result = session.ListDirectory(path, visit_entry, context);
             !list_result) {
    const Error& error = list_result.error();
    const bool may_be_file = entry_count == 0 && (error.code == code::kFileNotFound ||
                                                  error.code == code::kInvalidInput);
    const auto file = may_be_file ? session.Stat(path, context) : std::unexpected(error);
    if (!file || file->is_directory) return std::unexpected(error);
    visit_entry(*file);
  }
  listing.count = listing.data.size();
  listing.truncated = entry_count > end_offset;
  if (listing.truncated) {
    listing.next_offset = end_offset;
    listing.next_actions.push_back(
        Format("There are more entries: continue from offset {}, or raise the limit.", end_offset));
  } else {
    listing.total = entry_count;
  }
  return listing;
}

Result<api::StorageFileHead> ReadRemoteFileHead(StorageSession& session, const std::string& path,
                                                uint64_t max_bytes, const Context& context) {
  const RemoteEntry file = TRY(StatRemoteFile(session, path, context));
  const Fd memory = TRY(CreateMemoryFile(""));
  // One extra byte shows whether the file continues, and whether `max_bytes` splits a character.
  TRY(session.Download(file, memory.get(), max_bytes + 1, context));
  std::string bytes;
  TRY(ReadAt(memory.get(), 0, std::min(TRY(GetFileSize(memory.get())), max_bytes + 1), bytes));

  std::string_view content = TruncateUtf8(bytes, max_bytes);
  const bool is_text = IsUtf8(content) && !content.contains('\0');
  if (!is_text)
    content = std::string_view(bytes).substr(0, std::min(max_bytes, kMaxBinaryReadBytes));
  api::StorageFileHead head{.path = file.path,
                            .encoding = is_text ? "utf-8" : "base64",
                            .content = is_text ? std::string(content) : EncodeBase64(content),
                            .bytes = content.size(),
                            .truncated = content.size() < bytes.size(),
                            .size = file.size};
  if (head.truncated)
    head.next_actions = {"For the whole file, use `connection query` or `connection download`."};
  return head;
}

}  // namespace penstock
