#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connectors/google_drive/drive.h"
#include "http_client/oauth.h"
#include "http_client/settings.h"
#include "storage/chunked_upload.h"
#include "storage/entries.h"
#include "storage/object_transfer.h"
#include "storage/paths.h"
#include "storage/syntax.h"
#include "storage/transfer.h"

namespace penstock::connectors::google_drive {
namespace {

constexpr size_t kChunkBytes = 8 << 20;  // A multiple of 256 KiB, as Drive requires.
constexpr std::string_view kScope = "https://www.googleapis.com/auth/drive";

Result<> VerifyChecksum(const Item& item, int fd, uint64_t size, const Context& context) {
  if (item.md5.empty()) return {};
  const std::string digest = TRY(ComputeFileMd5(fd, size, context));
  if (!EqualsIgnoringCase(EncodeHex(digest), item.md5))
    return MakeSourceChangedError(item.entry.path);
  return {};
}

// Status 308 means "Resume Incomplete", not a redirect. Its Range header covers the stored bytes,
// and is absent if none are stored.
std::optional<uint64_t> ParseNextOffset(const http_client::Response& response) {
  if (response.status != 308) return std::nullopt;
  const std::string range = response.GetHeader("range");
  const std::optional<uint64_t> last_byte =
      ParseNumber<uint64_t>(range.substr(range.find('-') + 1));
  return last_byte ? *last_byte + 1 : 0;
}

class DriveSession final : public StorageSession {
 public:
  DriveSession(const ConnectionConfig& config, http_client::ServiceConfig service)
      : write_access_(http_client::CheckWriteAccess(config)),
        client_(std::move(service)),
        drive_(client_, config.GetSetting("folder_id")) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    const Json about =
        TRY(client_.FetchJson({.url = "/drive/v3/about", .query = {{"fields", "user"}}}, context));
    TRY(drive_.ResolvePath("", false, context));
    return ConnectionTestResult{.message =
                                    Format("Connected to Google Drive as {}.",
                                           GetString(GetMember(about, "user"), "emailAddress"))};
  }

  Result<std::optional<std::vector<std::string>>> ListBuckets(const Context& context) override {
    if (drive_.HasRootFolder()) return std::nullopt;
    std::vector<std::string> names;
    const auto collect_name = [&](RemoteEntry entry) {
      names.push_back(std::move(entry.path));
      return true;
    };
    TRY(ListDirectory("", collect_name, context));
    return names;
  }

  Result<> ListDirectory(const std::string& folder, const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    const Item item = TRY(ResolvePath(folder, context));
    if (!item.entry.is_directory) return MakeRemotePathNotFoundError(folder);
    for (Item& child : TRY(drive_.ListChildren(item, context))) {
      if (!visitor(std::move(child.entry))) break;
    }
    return {};
  }

  Result<RemoteEntry> Stat(const std::string& path, const Context& context) override {
    return TRY(ResolvePath(path, context)).entry;
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    const bool is_cached =
        last_resolved_.entry.path == file.path && last_resolved_.entry.version == file.version;
    const Item item = is_cached ? last_resolved_ : TRY(ResolvePath(file.path, context));
    http_client::Request request{.url = "/drive/v3/files/" + PercentEncode(item.id),
                                 .query = {{"alt", "media"}, {"supportsAllDrives", "true"}}};
    if (!item.export_type.empty()) {
      request = {.url = request.url + "/export", .query = {{"mimeType", item.export_type}}};
    } else if (item.type.starts_with(kNativePrefix)) {
      return MakeError(
          code::kInvalidInput,
          Format("\"{}\" has the MIME type {}, which Drive cannot export.", file.path, item.type),
          {"Choose a file, a Doc, a Sheet, a presentation or a drawing."});
    }
    const uint64_t size =
        TRY(client_.DownloadFile(request, fd, item.entry.size.value_or(0), max_bytes, context));
    if (max_bytes && size >= *max_bytes) return {};
    return VerifyChecksum(item, fd, size, context);
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& input_path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& /*warnings*/,
                             const Context& context) override {
    TRY(Result<>(write_access_));
    const std::string path = TRY(NormalizeRemotePath(input_path));
    const std::string type = GuessContentType(path);
    http_client::Request session_request{
        .method = "POST",
        .url = "/upload/drive/v3/files",
        .query = {{"uploadType", "resumable"},
                  {"fields", kFileFields},
                  {"supportsAllDrives", "true"}},
        .headers = {{"X-Upload-Content-Type", type},
                    {"X-Upload-Content-Length", std::to_string(size)}},
        .body = "{}"};
    if (TRY(CheckOverwrite(*this, path, replace_policy, context))) {
      if (last_resolved_.type.starts_with(kNativePrefix)) {
        return MakeError(
            code::kInvalidInput,
            Format("\"{}\" is a Google document, which an upload cannot replace.", path),
            {"Choose another name."});
      }
      session_request.method = "PATCH";
      session_request.url += "/" + PercentEncode(last_resolved_.id);
    } else {
      session_request.body = SerializeJson(TRY(BuildFileMetadata(path, context)));
    }
    const ChunkedUpload upload{
        .create_session = [&]() -> Result<std::string> {
          return TRY(client_.FetchResponse(session_request, context)).GetHeader("location");
        },
        .chunk_bytes = kChunkBytes,
        .status_request = {.method = "PUT",
                           .headers = {{"Content-Range", Format("bytes */{}", size)}},
                           .content_type = type},
        .parse_next_offset = ParseNextOffset};
    const http_client::Response response = TRY(UploadInChunks(client_, upload, fd, size, context));
    Item item = ParseItem(TRY(client_.ParseResponse(response)));
    item.entry.path = path;
    TRY(VerifyChecksum(item, fd, size, context));
    return std::move(item.entry);
  }

 private:
  Result<Item> ResolvePath(const std::string& path, const Context& context) {
    last_resolved_ = TRY(drive_.ResolvePath(TRY(NormalizeRemotePath(path)), false, context));
    return last_resolved_;
  }

  // Creates the missing parent folders of `path`, and returns the metadata for the new file.
  Result<Json> BuildFileMetadata(const std::string& path, const Context& context) {
    // Without this lock, concurrent uploads could each create a folder with the same name.
    static TimedMutex folder_creation_mutex;
    while (!folder_creation_mutex.TryLockFor(std::chrono::milliseconds(100))) {
      TRY(context.CheckActive());
    }
    const TimedMutexLock lock(folder_creation_mutex, std::adopt_lock);
    const size_t slash = path.rfind('/');
    const Item folder = TRY(
        drive_.ResolvePath(slash == std::string::npos ? "" : path.substr(0, slash), true, context));
    TRY(ValidateNewChild(folder, GetLastSegment(path)));
    return Json{{"name", GetLastSegment(path)}, {"parents", Json::array({folder.id})}};
  }

  Result<> write_access_;
  http_client::Client client_;
  Drive drive_;
  Item last_resolved_;  // Cached so that `Download` does not resolve the same path again.
};

std::optional<OAuthEndpoints> GetOAuthEndpoints(const ConnectionConfig& config) {
  if (config.GetSetting("auth") == "service_account") return std::nullopt;
  return OAuthEndpoints{
      .authorize_url = config.GetSetting("authorize_url"),
      .token_url = config.GetSetting("token_url"),
      .scope = Format("{}{}", kScope, http_client::CheckWriteAccess(config) ? "" : ".readonly"),
      // Google issues a refresh token only with access_type=offline and a consent prompt.
      .authorize_parameters = {{"access_type", "offline"}, {"prompt", "consent"}}};
}

Result<std::shared_ptr<http_client::Credential>> CreateCredential(const ConnectionConfig& config) {
  if (const auto endpoints = GetOAuthEndpoints(config))
    return http_client::CreateUserCredential(config, *endpoints);
  if (config.GetSecret("service_account_key").empty()) {
    return MakeError(code::kCredentialMissing, "The connection has no `service_account_key`.",
                     {"Ask the connection's owner to enter the service account's JSON key."});
  }
  return TRY(http_client::CreateGoogleCredential(config, kScope)).credential;
}

Result<std::unique_ptr<StorageSession>> OpenSession(const ConnectionConfig& config,
                                                    const Context& /*context*/) {
  auto credential = TRY(CreateCredential(config));
  return std::make_unique<DriveSession>(
      config, http_client::ServiceConfig{.name = std::string(kName),
                                         .base_url = config.GetSetting("api_url"),
                                         .credential = std::move(credential),
                                         .is_transient = IsTransient,
                                         .refine_error = RefineError});
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "base/mutex.h"
#include "connectors/google_drive/SYNTAX.md.inc"
  );
  std::vector<Setting> settings = {
      {.name = "folder_id",
       .label = "Folder id",
       .help =
           "Confines the connection to one folder or shared drive: the last segment of its URL."},
      http_client::MakeAuthSetting("service_account"),
      http_client::MakeAccessSetting()};
  std::ranges::move(http_client::MakeOAuthSettings("OAuth client"), std::back_inserter(settings));
  settings.insert(
      settings.end(),
      {http_client::MakeServiceAccountKeySetting(
           "The contents of the JSON key file. Replaces browser sign-in.",
           /*required=*/false),
       http_client::MakeEndpointSetting("api_url", "API URL", "https://www.googleapis.com"),
       http_client::MakeEndpointSetting("authorize_url", "Authorize URL",
                                        "https://accounts.google.com/o/oauth2/v2/auth"),
       http_client::MakeEndpointSetting("token_url", "Token URL", http_client::kGoogleTokenUrl)});
  return {{.type = "google_drive",
           .label = "Google Drive",
           .aliases = {"gdrive", "googledrive"},
           .keywords = {"google sheets", "google sheet", "google docs", "shared drive"},
           .settings = std::move(settings),
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = http_client::ValidateEndpoints,
           .oauth = GetOAuthEndpoints}};
}

}  // namespace penstock::connectors::google_drive
