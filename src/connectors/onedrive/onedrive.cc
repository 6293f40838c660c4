#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connectors/onedrive/quick_xor.h"
#include "http_client/oauth.h"
#include "http_client/settings.h"
#include "storage/chunked_upload.h"
#include "storage/entries.h"
#include "storage/paths.h"
#include "storage/syntax.h"
#include "storage/transfer.h"

namespace penstock::connectors::onedrive {
namespace {

constexpr std::string_view kName = "OneDrive";
constexpr size_t kMaxSimpleUploadBytes = 4'000'000;
constexpr size_t kChunkBytes = 32 * (320 << 10);  // A multiple of 320 KiB, as Graph requires.
constexpr const char* kConflictBehavior = "@microsoft.graph.conflictBehavior";
constexpr const char* kFields = "id,name,size,eTag,cTag,lastModifiedDateTime,file,folder,package";

void RefineError(const http_client::Response& response, Error& error) {
  if (response.status == 404) {
    error.code = code::kFileNotFound;
    error.next_actions = {"List the folder with `connection browse`."};
  } else if (response.status == 409 || response.status == 412) {
    error.code = code::kAlreadyExists;
    error.next_actions = {
        "Another client wrote to this path. Choose another path, or add --overwrite."};
  } else if (response.status == 507) {
    error.code = code::kLimitExceeded;
    error.next_actions = {"The drive is full. Free some space."};
  } else if (response.status == 400 || response.status == 423) {
    error.code = code::kInvalidInput;
    error.next_actions = {"Check the path, and that the file is not locked or checked out."};
  }
}

RemoteEntry ParseEntry(const Json& item, std::string path) {
  RemoteEntry entry{.name = GetString(item, "name"),
                    .path = std::move(path),
                    .is_directory = item.contains("folder") || item.contains("package"),
                    .modified_millis = ParseIsoTimeMillis(GetString(item, "lastModifiedDateTime")),
                    .content_type = GetString(GetMember(item, "file"), "mimeType"),
                    // The cTag changes only with the content; the eTag also changes on a rename.
                    .version = GetString(item, item.contains("cTag") ? "cTag" : "eTag")};
  if (!entry.is_directory) entry.size = GetInteger(item, "size");
  return entry;
}

// Compares by `quickXorHash` if `item` has one, because Graph misreports the size of some files.
Result<bool> MatchesLocalFile(const Json& item, int fd, uint64_t size, const Context& context) {
  const std::string expected =
      GetString(GetMember(GetMember(item, "file"), "hashes"), "quickXorHash");
  if (expected.empty()) return std::cmp_equal(GetInteger(item, "size"), size);
  QuickXor hash;
  TRY(ReadBlocks(fd, size, context, [&](std::string_view block) -> Result<> {
    hash.Add(block);
    return {};
  }));
  return hash.Finish() == expected;
}

// An incomplete upload session lists its missing ranges in `nextExpectedRanges`, such as ["26-"].
std::optional<uint64_t> ParseNextOffset(const http_client::Response& response) {
  if (response.status != 200 && response.status != 202) return std::nullopt;
  const std::vector<std::string> ranges =
      GetStrings(response.ParseJsonOrNull(), "nextExpectedRanges");
  if (ranges.empty()) return std::nullopt;
  return ParseNumber<uint64_t>(ranges[0].substr(0, ranges[0].find('-')));
}

// Rejects segments that the server would reinterpret: Graph treats ":" as the end of a path, and
// SharePoint may treat "\" as "/" and trim ". " to an empty name.
Result<std::string> NormalizeDrivePath(std::string_view input_path) {
  std::string path = TRY(NormalizeRemotePath(input_path));
  if (path.empty()) return path;
  for (const std::string& segment : SplitString(path, '/')) {
    if (segment.find_first_of("\\:") == std::string::npos &&
        segment.find_first_not_of(". ") != std::string::npos) {
      continue;
    }
    return MakeError(code::kInvalidInput, Format("\"{}\" is not a valid OneDrive name.", segment),
                     {"Separate folders with /, and use no \\ or : in a name."});
  }
  return path;
}

class OneDriveSession final : public StorageSession {
 public:
  OneDriveSession(const ConnectionConfig& config, std::string folder,
                  http_client::ServiceConfig service)
      : drive_url_(config.GetSetting("drive_id").empty()
                       ? "/me/drive"
                       : "/drives/" + PercentEncode(config.GetSetting("drive_id"), "!")),
        folder_(std::move(folder)),
        write_access_(http_client::CheckWriteAccess(config)),
        client_(std::move(service)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    const Json drive = TRY(client_.FetchJson({.url = drive_url_}, context));
    TRY(GetItem("", context));
    return ConnectionTestResult{.message = Format("Connected to the drive \"{}\" ({}).",
                                                  GetString(drive, "name"),
                                                  GetString(drive, "driveType"))};
  }

  Result<> ListDirectory(const std::string& folder, const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    const std::string path = TRY(NormalizeDrivePath(folder));
    bool is_empty = true;
    const auto visit_page = [&](const Json& page) -> Result<bool> {
      is_empty &= GetMember(page, "value").empty();
      return std::ranges::all_of(GetMember(page, "value"), [&](const Json& item) {
        return visitor(ParseEntry(item, JoinRemotePath(path, GetString(item, "name"))));
      });
    };
    Result<> list_result = client_.ForEachPage(
        {.url = BuildItemUrl(path, "/children"), .query = {{"$select", kFields}, {"$top", "999"}}},
        {.token_field = "@odata.nextLink"}, visit_page, context);
    // For the children of a file, Graph returns either an empty list or an error.
    const bool may_be_file = list_result || list_result.error().code == code::kInvalidInput ||
                             list_result.error().code == code::kQueryFailed;
    if (is_empty && may_be_file && TRY(GetItem(path, context)).contains("file")) {
      return MakeRemotePathNotFoundError(path);
    }
    return list_result;
  }

  Result<RemoteEntry> Stat(const std::string& input_path, const Context& context) override {
    const std::string path = TRY(NormalizeDrivePath(input_path));
    return ParseEntry(TRY(GetItem(path, context)), path);
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    const Json item = TRY(GetItem(TRY(NormalizeDrivePath(file.path)), context));
    const std::string url =
        Format("{}/items/{}/content", drive_url_, PercentEncode(GetString(item, "id"), "!"));
    const uint64_t size =
        TRY(client_.DownloadFile({.url = url}, fd, file.size.value_or(0), max_bytes, context));
    if (max_bytes && size >= *max_bytes) return {};
    if (!TRY(MatchesLocalFile(item, fd, size, context))) return MakeSourceChangedError(file.path);
    return {};
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& input_path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& warnings, const Context& context) override {
    TRY(Result<>(write_access_));
    const std::string path = TRY(NormalizeDrivePath(input_path));
    const std::optional<RemoteEntry> existing =
        TRY(CheckOverwrite(*this, path, replace_policy, context));
    // The server repeats the check, in case of a concurrent write.
    http_client::Request request;
    if (existing && !replace_policy.any_version)
      request.headers = {{"If-Match", existing->version}};
    const char* on_conflict = existing || replace_policy.any_version ? "replace" : "fail";

    Json item;
    if (size <= kMaxSimpleUploadBytes) {
      request.method = "PUT";
      request.url = BuildItemUrl(path, "/content");
      request.query = {{kConflictBehavior, on_conflict}};
      request.content_type = GuessContentType(path);
      TRY(ReadAt(fd, 0, size, request.body));
      item = TRY(client_.FetchJson(request, context));
    } else {
      request.method = "POST";
      request.url = BuildItemUrl(path, "/createUploadSession");
      request.body = SerializeJson({{"item", {{kConflictBehavior, on_conflict}}}});
      item = TRY(UploadInSession(request, fd, size, context));
    }
    if (!TRY(MatchesLocalFile(item, fd, size, context))) {
      warnings.emplace_back(
          "The stored file differs from the uploaded file. SharePoint adds its own metadata to "
          "Office "
          "files; for any other file type, upload it again.");
    }
    return ParseEntry(item, path);
  }

 private:
  std::string BuildItemUrl(const std::string& path, std::string_view action) const {
    const std::string full_path = path.empty() ? folder_ : JoinRemotePath(folder_, path);
    if (full_path.empty()) return Format("{}/root{}", drive_url_, action);
    return Format("{}/root:/{}{}{}", drive_url_, PercentEncode(full_path, "/"),
                  action.empty() ? "" : ":", action);
  }

  Result<Json> GetItem(const std::string& path, const Context& context) {
    Result<Json> item = client_.FetchJson(
        {.url = BuildItemUrl(path, ""), .query = {{"$select", kFields}}}, context);
    if (!item && item.error().code == code::kFileNotFound) {
      return MakeRemotePathNotFoundError(path.empty() ? folder_ : path);
    }
    return item;
  }

  Result<Json> UploadInSession(const http_client::Request& session_request, int fd, uint64_t size,
                               const Context& context) {
    const ChunkedUpload upload{.create_session = [&]() -> Result<std::string> {
                                 return GetString(TRY(client_.FetchJson(session_request, context)),
                                                  "uploadUrl");
                               },
                               .is_signed_url = true,
                               .chunk_bytes = kChunkBytes,
                               .parse_next_offset = ParseNextOffset};
    Json item = TRY(client_.ParseResponse(TRY(UploadInChunks(client_, upload, fd, size, context))));
    if (!item.contains("id"))
      return http_client::MakeBadReplyError(kName,
                                            "accepted the complete upload but returned no item id");
    return item;
  }

  std::string drive_url_;
  std::string folder_;
  Result<> write_access_;
  http_client::Client client_;
};

// Returns the resource URL that prefixes each scope, which makes it valid in national clouds too.
std::string GetOAuthResource(const ConnectionConfig& config) {
  const std::string& url = config.GetSetting("api_url");
  return url.substr(0, url.find('/', url.find("://") + 3));
}

OAuthEndpoints BuildOAuthEndpoints(const ConnectionConfig& config) {
  const auto get_endpoint_url = [&](std::string_view endpoint) {
    return http_client::GetSettingOrDefault(
        config, Format("{}_url", endpoint),
        http_client::BuildMicrosoftUrl(config.GetSetting("login_url"),
                                       config.GetSetting("tenant_id"), endpoint));
  };
  // A drive other than the user's own requires the ".All" scope.
  return {.authorize_url = get_endpoint_url("authorize"),
          .token_url = get_endpoint_url("token"),
          .scope = Format("offline_access {}/Files.Read{}{}", GetOAuthResource(config),
                          http_client::CheckWriteAccess(config) ? "Write" : "",
                          config.GetSetting("drive_id").empty() ? "" : ".All")};
}

std::optional<OAuthEndpoints> GetOAuthEndpoints(const ConnectionConfig& config) {
  if (config.GetSetting("auth") == "client_credentials") return std::nullopt;
  return BuildOAuthEndpoints(config);
}

Result<std::unique_ptr<StorageSession>> OpenSession(const ConnectionConfig& config,
                                                    const Context& /*context*/) {
  std::string folder = TRY(NormalizeDrivePath(config.GetSetting("folder")));
  auto credential = TRY(http_client::CreateUserOrClientCredential(
      config, BuildOAuthEndpoints(config), GetOAuthResource(config) + "/.default"));
  return std::make_unique<OneDriveSession>(
      config, std::move(folder),
      http_client::ServiceConfig{.name = std::string(kName),
                                 .base_url = config.GetSetting("api_url"),
                                 .credential = std::move(credential),
                                 .refine_error = RefineError});
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  const ConnectionConfig config{.settings = settings};
  TRY(NormalizeDrivePath(config.GetSetting("folder")));
  if (config.GetSetting("auth") == "client_credentials" &&
      (config.GetSetting("drive_id").empty() ||
       http_client::GetSettingOrDefault(config, "tenant_id", "common") == "common")) {
    return MakeError(code::kInvalidSettings,
                     "auth=client_credentials requires drive_id and tenant_id: an application has "
                     "no default drive or tenant.",
                     {"Set both, or sign in with a browser."});
  }
  return http_client::ValidateEndpoints(settings, context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/onedrive/SYNTAX.md.inc"
  );
  std::vector<Setting> settings = {
      {.name = "drive_id",
       .label = "Drive id",
       .help = "A SharePoint library or another user's drive. Default: your own drive."},
      {.name = "folder", .label = "Folder", .help = "Confines the connection to this path."},
      {.name = "tenant_id",
       .label = "Tenant id",
       .help = "The Entra ID tenant id. \"common\" is valid only for a multi-tenant app.",
       .default_value = "common"},
      http_client::MakeAuthSetting("client_credentials"),
      http_client::MakeAccessSetting()};
  std::ranges::move(http_client::MakeOAuthSettings("app registration"),
                    std::back_inserter(settings));
  settings.insert(
      settings.end(),
      {http_client::MakeEndpointSetting("api_url", "Graph URL", "https://graph.microsoft.com/v1.0"),
       http_client::MakeEndpointSetting("login_url", "Login URL", http_client::kMicrosoftLoginUrl),
       http_client::MakeEndpointSetting("authorize_url", "Authorize URL", ""),
       http_client::MakeEndpointSetting("token_url", "Token URL", "")});
  return {{.type = "onedrive",
           .label = "OneDrive",
           .aliases = {"one_drive", "sharepoint"},
           .keywords = {"microsoft 365", "office 365"},
           .settings = std::move(settings),
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareSettings,
           .oauth = GetOAuthEndpoints}};
}

}  // namespace penstock::connectors::onedrive
