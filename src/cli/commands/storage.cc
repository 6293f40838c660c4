#include "api/storage/browse.h"
#include "api/storage/download.h"
#include "api/storage/upload.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::storage {
namespace {

std::string RenderListing(const api::BrowseResponse& response) {
  const std::vector<api::StorageEntry>& entries = response.listing.data;
  if (entries.empty()) return "The directory is empty.";
  Json rows = api::Encode(entries);
  for (size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].size) rows[index]["size"] = FormatByteSize(*entries[index].size);
  }
  std::vector<std::string> keys = {"type", "path"};
  for (const char* key : {"size", "modified", "content_type"}) {
    if (std::ranges::any_of(rows, [&](const Json& row) { return row.contains(key); }))
      keys.emplace_back(key);
  }
  return FormatTable(rows, keys);
}

std::string RenderDownload(const api::DownloadResponse& response) {
  return Format("Downloaded {} to {}", FormatByteSize(response.bytes),
                EscapeControlCharacters(response.destination));
}

std::string RenderUpload(const api::UploadResponse& response) {
  return Format("Uploaded {} to {}", FormatByteSize(response.bytes),
                EscapeControlCharacters(response.path));
}

}  // namespace

std::vector<Command> Declare() {
  return {DeriveCommand(api::kBrowse, RenderListing), DeriveCommand(api::kDownload, RenderDownload),
          DeriveCommand(api::kUpload, RenderUpload)};
}

}  // namespace penstock::commands::storage
