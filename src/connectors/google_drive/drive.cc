#include "connectors/google_drive/drive.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "storage/entries.h"
#include "storage/paths.h"

namespace penstock::connectors::google_drive {
namespace {

constexpr std::string_view kIdPrefix = "id:";
constexpr size_t kMaxFolderItems = 500'000;  // Drive's own limit for a folder.

struct ExportFormat {
  std::string_view kind;
  std::string_view extension;
  std::string_view type;
};

// The first entry of each `kind` is the default, which listings show. CSV is omitted because Drive
// exports only the first tab of a Sheet as CSV.
constexpr ExportFormat kExportFormats[] = {
    {"document", ".docx",
     "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
    {"document", ".md", "text/markdown"},
    {"document", ".txt", "text/plain"},
    {"document", ".pdf", "application/pdf"},
    {"spreadsheet", ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
    {"spreadsheet", ".pdf", "application/pdf"},
    {"presentation", ".pptx",
     "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
    {"presentation", ".pdf", "application/pdf"},
    {"presentation", ".txt", "text/plain"},
    {"drawing", ".svg", "image/svg+xml"},
    {"drawing", ".png", "image/png"}};

// Sets `item` to the export format whose file name is `requested_name`, or to the default format if
// `requested_name` is empty. Returns false if no format matches.
bool SelectExportFormat(Item& item, std::string_view requested_name) {
  if (!item.type.starts_with(kNativePrefix)) return false;
  for (const ExportFormat& format : kExportFormats) {
    const std::string name = item.drive_name + std::string(format.extension);
    if (item.type.substr(kNativePrefix.size()) != format.kind) continue;
    if (!requested_name.empty() && requested_name != name) continue;
    item.entry.name = name;
    item.entry.content_type = item.export_type = format.type;
    item.entry.size.reset();  // Drive reports the stored size, not the export size.
    return true;
  }
  return false;
}

std::string QuoteQueryString(std::string_view text) { return QuoteWithBackslashes(text, '\''); }

// Returns "id:<id>:<name>". The name serves only for readability and to carry the extension.
std::string FormatIdSegment(const Item& item) {
  return Format("{}{}:{}", kIdPrefix, item.id, ReplaceAll(item.entry.name, "/", "_"));
}

std::string ParseIdSegment(std::string_view segment) {
  if (!segment.starts_with(kIdPrefix)) return "";
  segment.remove_prefix(kIdPrefix.size());
  return std::string(segment.substr(0, segment.find(':')));
}

bool IsValidSegment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !name.contains('/') &&
         ParseIdSegment(name).empty();
}

std::unexpected<Error> MakeAmbiguousPathError(const Item& folder, const std::string& segment,
                                              const std::vector<Item>& candidates) {
  std::vector<std::string> paths;
  for (const Item& item : candidates) {
    paths.push_back(JoinRemotePath(folder.entry.path, FormatIdSegment(item)));
  }
  auto failure = MakeError(kAmbiguousPath,
                           Format("{} items match the path \"{}\".", paths.size(),
                                  JoinRemotePath(folder.entry.path, segment)),
                           {"Use one of these paths: " + JoinStrings(paths, ", ")});
  failure.error().details = SerializeJson({{"candidates", paths}});
  return failure;
}

Item MakeRootItem(std::string name, std::string id, std::string drive_id) {
  return {.entry = {.name = name, .is_directory = true},
          .id = std::move(id),
          .drive_id = std::move(drive_id),
          .drive_name = std::move(name)};
}

}  // namespace

bool IsTransient(const http_client::Response& response) {
  const std::string reason = http_client::GetGoogleErrorReason(response);
  return http_client::IsTransientStatus(response) || reason == "userRateLimitExceeded" ||
         reason == "rateLimitExceeded";
}

void RefineError(const http_client::Response& response, Error& error) {
  const std::string reason = http_client::GetGoogleErrorReason(response);
  if (response.status == 404) {
    error.code = code::kFileNotFound;
    error.next_actions = {
        "Check that the item exists and is shared with the connection's account."};
  } else if (reason == "exportSizeLimitExceeded") {
    error.code = code::kLimitExceeded;
    error.next_actions = {"Drive exports at most 10 MB. Split the document, or save it as a file."};
  } else if (reason == "storageQuotaExceeded") {
    error.next_actions = {
        "Free storage quota. A service account has no quota, so use a shared drive."};
  } else if (reason.ends_with("imitExceeded") &&
             (IsTransient(response) || reason.starts_with("daily"))) {
    error.code = http_client::kRateLimited;
  }
}

Item ParseItem(const Json& file) {
  const Json& shortcut = GetMember(file, "shortcutDetails");
  Item item{.id = GetString(file, "id"),
            .drive_id = GetString(file, "driveId"),
            .drive_name = GetString(file, "name"),
            .type = shortcut.is_null() ? GetString(file, "mimeType")
                                       : GetString(shortcut, "targetMimeType"),
            .target_id = GetString(shortcut, "targetId"),
            .md5 = GetString(file, "md5Checksum")};
  const std::string modified = GetString(file, "modifiedTime");
  const std::string revision = GetString(file, "headRevisionId");
  item.entry = {.name = item.drive_name,
                .is_directory = item.type == kFolderMimeType,
                .size = ParseNumber<uint64_t>(GetString(file, "size")),
                .modified_millis = ParseIsoTimeMillis(modified),
                .content_type = item.type == kFolderMimeType ? "" : item.type,
                .version = item.id + ":" + (revision.empty() ? modified : revision),
                .is_link = !shortcut.is_null()};
  SelectExportFormat(item, "");
  return item;
}

Result<> ValidateNewChild(const Item& folder, const std::string& name) {
  if (!folder.entry.is_directory) {
    return MakeError(code::kInvalidInput,
                     Format("\"{}\" is a file, not a folder.", folder.entry.path),
                     {"Choose another path."});
  }
  if (!folder.id.empty() && IsValidSegment(name)) return {};
  return MakeError(
      code::kInvalidInput,
      Format("\"{}\" cannot be created: its name is invalid, or its parent is a virtual folder.",
             JoinRemotePath(folder.entry.path, name)),
      {"Choose a valid file name in a folder that `connection browse` lists."});
}

Result<Json> Drive::GetFileMetadata(const std::string& id, const Context& context) {
  return client_.FetchJson({.url = "/drive/v3/files/" + PercentEncode(id),
                            .query = {{"fields", kFileFields}, {"supportsAllDrives", "true"}}},
                           context);
}

Result<std::vector<Item>> Drive::ListRoots(const Context& context) {
  std::vector<Item> roots = {MakeRootItem("My Drive", "root", ""),
                             MakeRootItem("Shared with me", "", "")};
  roots.back().is_shared_with_me = true;
  const auto visit_page = [&](const Json& page) -> Result<bool> {
    for (const Json& drive : GetMember(page, "drives")) {
      roots.push_back(
          MakeRootItem(GetString(drive, "name"), GetString(drive, "id"), GetString(drive, "id")));
    }
    return true;
  };
  TRY(client_.ForEachPage({.url = "/drive/v3/drives", .query = {{"pageSize", "100"}}},
                          {"nextPageToken", "pageToken"}, visit_page, context));
  return roots;
}

Result<std::vector<Item>> Drive::SearchFolder(const Item& folder, const std::string& condition,
                                              const Context& context) {
  if (folder.id.empty() && !folder.is_shared_with_me) return ListRoots(context);
  const std::string parent_condition = folder.is_shared_with_me
                                           ? "sharedWithMe = true"
                                           : QuoteQueryString(folder.id) + " in parents";
  http_client::Request request{
      .url = "/drive/v3/files",
      .query = {{"q", Format("{} and trashed = false{}", parent_condition, condition)},
                {"fields", Format("nextPageToken,incompleteSearch,files({})", kFileFields)},
                {"pageSize", "1000"},
                {"supportsAllDrives", "true"},
                {"includeItemsFromAllDrives", "true"}}};
  if (!folder.drive_id.empty()) {
    request.query.insert(request.query.end(), {{"corpora", "drive"}, {"driveId", folder.drive_id}});
  }
  std::vector<Item> items;
  const auto visit_page = [&](const Json& page) -> Result<bool> {
    if (GetBool(page, "incompleteSearch"))
      return http_client::MakeBadReplyError(kName,
                                            "returned an incomplete listing (incompleteSearch)");
    for (const Json& file : GetMember(page, "files")) items.push_back(ParseItem(file));
    if (items.size() <= kMaxFolderItems) return true;
    return MakeError(code::kLimitExceeded,
                     Format("The folder exceeds the limit of {} items.", kMaxFolderItems));
  };
  TRY(client_.ForEachPage(request, {"nextPageToken", "pageToken"}, visit_page, context));
  return items;
}

// Reads the complete listing first, because a later duplicate name changes an earlier item's path.
Result<std::vector<Item>> Drive::ListChildren(const Item& folder, const Context& context) {
  std::vector<Item> items = TRY(SearchFolder(folder, "", context));
  std::map<std::string, int> name_counts;
  for (const Item& item : items) ++name_counts[item.entry.name];
  for (Item& item : items) {
    const std::string& name = item.entry.name;
    const bool is_plain = item.id.empty() || (name_counts[name] == 1 && IsValidSegment(name));
    item.entry.path = JoinRemotePath(folder.entry.path, is_plain ? name : FormatIdSegment(item));
    // A shortcut's target is inaccessible here, so a recursive listing must not descend into it.
    if (HasRootFolder() && !item.target_id.empty()) item.entry.is_directory = false;
  }
  std::ranges::sort(items, {}, [](const Item& item) { return std::tie(item.entry.name, item.id); });
  return items;
}

Result<std::optional<Item>> Drive::FindChild(const Item& folder, const std::string& segment,
                                             const Context& context) {
  // An id is matched only against the children of `folder`, so it cannot escape the folder.
  const std::string id = ParseIdSegment(segment);
  const std::string stem = segment.substr(0, segment.rfind('.'));
  const std::string condition = id.empty()
                                    ? Format(" and (name = {} or name = {})",
                                             QuoteQueryString(segment), QuoteQueryString(stem))
                                    : "";
  std::vector<Item> matches;
  std::vector<Item> alternate_matches;
  for (Item& item : TRY(SearchFolder(folder, condition, context))) {
    if (id.empty() ? item.entry.name == segment : item.id == id) {
      if (!id.empty()) SelectExportFormat(item, item.drive_name + segment.substr(stem.size()));
      matches.push_back(std::move(item));
    } else if (id.empty() && (item.drive_name == segment || SelectExportFormat(item, segment))) {
      alternate_matches.push_back(std::move(item));
    }
  }
  if (matches.empty()) matches = std::move(alternate_matches);
  if (matches.empty()) return std::nullopt;
  if (matches.size() > 1) return MakeAmbiguousPathError(folder, segment, matches);
  matches[0].entry.path = JoinRemotePath(folder.entry.path, segment);
  return matches[0].target_id.empty() ? matches[0] : TRY(FollowShortcut(matches[0], context));
}

Result<Item> Drive::FollowShortcut(const Item& shortcut, const Context& context) {
  if (HasRootFolder()) return MakePathOutsideConnectionError(shortcut.entry.path);
  const Json file = TRY(GetFileMetadata(shortcut.target_id, context));
  if (GetBool(file, "trashed")) return MakeRemotePathNotFoundError(shortcut.entry.path);
  Item target = ParseItem(file);
  target.drive_name = shortcut.drive_name;
  SelectExportFormat(target, shortcut.entry.name);
  target.entry.name = shortcut.entry.name;
  target.entry.path = shortcut.entry.path;
  return target;
}

Result<Item> Drive::CreateFolder(const Item& parent, const std::string& name,
                                 const Context& context) {
  TRY(ValidateNewChild(parent, name));
  const Json body{
      {"name", name}, {"mimeType", kFolderMimeType}, {"parents", Json::array({parent.id})}};
  Item folder = ParseItem(
      TRY(client_.FetchJson({.method = "POST",
                             .url = "/drive/v3/files",
                             .query = {{"fields", kFileFields}, {"supportsAllDrives", "true"}},
                             .body = SerializeJson(body),
                             .is_idempotent = false},
                            context)));
  folder.entry.path = JoinRemotePath(parent.entry.path, name);
  return folder;
}

Result<Item> Drive::ResolvePath(const std::string& path, bool create_folders,
                                const Context& context) {
  if (HasRootFolder() && !root_folder_) {
    Item folder = ParseItem(TRY(GetFileMetadata(folder_id_, context)));
    if (folder.type != kFolderMimeType || !folder.target_id.empty()) {
      return MakeError(code::kInvalidSettings,
                       "folder_id is not the id of a folder or a shared drive.",
                       {"Copy the last segment of the folder's URL from a browser."});
    }
    root_folder_ = std::move(folder);
  }
  Item current_item = root_folder_.value_or(MakeRootItem("", "", ""));
  if (path.empty()) return current_item;
  for (const std::string& segment : SplitString(path, '/')) {
    std::optional<Item> child;
    if (current_item.entry.is_directory) child = TRY(FindChild(current_item, segment, context));
    if (!child && !create_folders) return MakeRemotePathNotFoundError(path);
    current_item = child ? *std::move(child) : TRY(CreateFolder(current_item, segment, context));
  }
  return current_item;
}

}  // namespace penstock::connectors::google_drive
