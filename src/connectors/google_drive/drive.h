#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connector_api/storage.h"
#include "http_client/client.h"

// Maps paths to Google Drive items. Drive addresses items by id and allows duplicate names.
namespace penstock::connectors::google_drive {

inline constexpr std::string_view kName = "Google Drive";
inline constexpr std::string_view kFolderMimeType = "application/vnd.google-apps.folder";
inline constexpr std::string_view kNativePrefix = "application/vnd.google-apps.";
inline constexpr const char* kFileFields =
    "id,name,mimeType,size,modifiedTime,md5Checksum,headRevisionId,parents,driveId,trashed,"
    "shortcutDetails";
// The error code for a path that matches several items in one folder.
inline constexpr std::string_view kAmbiguousPath = "ambiguous_path";

// Response callbacks for the HTTP client. Drive also reports rate limits with status 403.
bool IsTransient(const http_client::Response& response);
void RefineError(const http_client::Response& response, Error& error);

struct Item {
  RemoteEntry entry;
  std::string id;
  std::string drive_id;     // Empty unless the item is in a shared drive.
  std::string drive_name;   // The name in Drive, without the export format's extension.
  std::string type;         // The MIME type in Drive; for a shortcut, that of its target.
  std::string export_type;  // The export MIME type of a Doc, Sheet or similar; otherwise empty.
  std::string target_id;    // Empty unless the item is a shortcut.
  std::string md5;
  bool is_shared_with_me = false;  // True for the virtual folder "Shared with me".
};

Item ParseItem(const Json& file);

class Drive {
 public:
  // If `folder_id` is set, paths are relative to that folder and confined to it. Otherwise the
  // first path segment is "My Drive", "Shared with me" or the name of a shared drive.
  Drive(http_client::Client& client, std::string folder_id)
      : client_(client), folder_id_(std::move(folder_id)) {}

  bool HasRootFolder() const { return !folder_id_.empty(); }

  // `path` must be normalized. If `create_folders` is true, missing segments are created as
  // folders.
  Result<Item> ResolvePath(const std::string& path, bool create_folders, const Context& context);

  // Each returned item has a path that identifies it uniquely.
  Result<std::vector<Item>> ListChildren(const Item& folder, const Context& context);

 private:
  Result<Json> GetFileMetadata(const std::string& id, const Context& context);
  Result<std::vector<Item>> ListRoots(const Context& context);
  Result<std::vector<Item>> SearchFolder(const Item& folder, const std::string& condition,
                                         const Context& context);
  Result<std::optional<Item>> FindChild(const Item& folder, const std::string& segment,
                                        const Context& context);
  Result<Item> FollowShortcut(const Item& shortcut, const Context& context);
  Result<Item> CreateFolder(const Item& parent, const std::string& name, const Context& context);

  http_client::Client& client_;
  std::string folder_id_;
  std::optional<Item> root_folder_;
};

// Fails unless `folder` is a real Drive folder and `name` is a valid path segment.
Result<> ValidateNewChild(const Item& folder, const std::string& name);

}  // namespace penstock::connectors::google_drive
