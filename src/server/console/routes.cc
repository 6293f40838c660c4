#include "server/console/routes.h"

#include "access/active_call.h"
#include "access/workspace_ownership.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/one_time_tokens.h"
#include "ipc/envelope.h"
#include "server/console/assets.h"
#include "server/console/client_identity.h"
#include "services/auth/authenticator.h"
#include "services/files/transfers.h"

namespace penstock {
namespace {

constexpr std::string_view kTransportName = "console";
constexpr size_t kMaxCallBytes = 4 << 20;
constexpr size_t kMaxSignInBytes = 16 << 10;

int GetHttpStatus(const Json& envelope) {
  static const std::map<std::string_view, int> kStatuses = {
      {"", 200},
      {code::kSignInRequired, 401},
      {code::kForbidden, 403},
      {code::kNotOwner, 403},
      {code::kFileNotFound, 404},
      {code::kNotFound, 404},
      {code::kUnknownConnection, 404},
      {code::kUnknownWorkspace, 404},
      {code::kLinkExpired, 410},
      {code::kLimitExceeded, 413},
      {code::kTooManyAttempts, 429},
      {code::kInternal, 500},
  };
  const auto status =
      kStatuses.find(GetBool(envelope, "success") ? "" : GetString(envelope, "error"));
  return status == kStatuses.end() ? 400 : status->second;
}

WebResponse MakeEnvelopeResponse(const Json& envelope) {
  return MakeJsonResponse(GetHttpStatus(envelope), envelope);
}

// Handles one request to /api. Its path is one of:
//   session/<action>                 sign-in and sign-out
//   call/<operation>                 a user operation
//   workspace/<name>/<operation>     an agent operation, in a workspace that the user may manage
//   download/<token>, upload/<token>
class ApiRequestHandler {
 public:
  ApiRequestHandler(const ConsoleBackend& backend, const ServerConfig& config,
                    const WebRequest& request)
      : backend_(backend), config_(config), request_(request) {}

  Result<WebResponse> RouteRequest(const std::vector<std::string>& path) const {
    // Browsers send Sec-Fetch-Site even on requests that have no Origin header.
    const std::string_view fetch_site = request_.GetHeader("sec-fetch-site");
    if (!fetch_site.empty() && fetch_site != "same-origin" && fetch_site != "none") {
      return MakeError(
          code::kForbidden,
          "`Sec-Fetch-Site` must be same-origin or none; cross-site requests are rejected.");
    }
    const auto matches_route = [&](std::string_view method, std::string_view first_segment,
                                   size_t segment_count) {
      return request_.method == method && path.size() == segment_count && path[0] == first_segment;
    };
    if (matches_route("POST", "session", 2)) return HandleSessionAction(path[1]);
    if (matches_route("GET", "download", 2)) return SendFile(path[1]);

    const Principal user_principal = MakePrincipal(TRY(GetSignedInUser()));
    if (matches_route("POST", "call", 2)) return CallOperation(user_principal, path[1]);
    if (matches_route("POST", "workspace", 3))
      return CallOperation(TRY(MakeWorkspacePrincipal(user_principal, path[1], path[2])), path[2]);
    if (matches_route("PUT", "upload", 2)) return ReceiveFile(user_principal, path[1]);
    return MakeError(code::kNotFound, "No API route matches the request method and path.");
  }

 private:
  bool IsSecure() const { return config_.GetOrigin().starts_with("https:"); }

  // The name includes the port, so that two brokers on one host use different cookies.
  std::string GetCookieName() const {
    return Format("{}penstock-{}", IsSecure() ? "__Host-" : "", config_.port);
  }

  void SetCookie(WebResponse& response, std::string_view key, std::chrono::seconds ttl) const {
    response.headers.emplace_back(
        "Set-Cookie", Format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}",
                             GetCookieName(), key, ttl.count(), IsSecure() ? "; Secure" : ""));
  }

  static Result<User> RequireUser(std::optional<User> user) {
    if (!user)
      return MakeError(code::kSignInRequired,
                       "The request has no valid console session. Sign in first.");
    return std::move(*user);
  }

  Result<User> GetSignedInUser() const {
    const WebSession session{.key = request_.GetCookie(GetCookieName()),
                             .proof = std::string(request_.GetHeader("x-penstock-proof"))};
    return RequireUser(TRY(FindUserByWebSession(backend_.catalog, session)));
  }

  Principal MakePrincipal(User user) const {
    return {.transport = std::string(kTransportName),
            .user = std::move(user),
            .web_session_key = request_.GetCookie(GetCookieName())};
  }

  Result<Json> ReadJsonBody(size_t max_bytes) const {
    // A cross-site HTML form cannot send this content type.
    if (!request_.GetHeader("content-type").starts_with("application/json")) {
      return MakeError(code::kUsage, "The request's Content-Type must be application/json.");
    }
    Json body = TRY(ParseJson(TRY(request_.ReadBody(max_bytes))));
    if (!body.is_object())
      return MakeError(code::kUsage, "The request's body must be a JSON object.");
    return body;
  }

  Result<WebResponse> CallOperation(const Principal& caller, std::string_view operation) const {
    const Json arguments = TRY(ReadJsonBody(kMaxCallBytes));
    return MakeEnvelopeResponse(backend_.dispatcher.ExecuteOperation(
        caller, operation, arguments, {.stop_token = request_.stop}));
  }

  Result<Principal> MakeWorkspacePrincipal(const Principal& user_principal, std::string_view name,
                                           std::string_view operation) const {
    const auto workspace = GetOwnedWorkspace(backend_.catalog, user_principal, name);
    if (!workspace) {
      backend_.dispatcher.AuditRejectedCall(
          user_principal, operation, {.detail = Format("workspace {}", name)}, workspace.error());
      return std::unexpected(workspace.error());
    }
    Principal caller = TRY(IdentifyAgent(backend_.catalog, workspace->id, kTransportName, false));
    caller.user = user_principal.user;
    caller.web_session_key = user_principal.web_session_key;
    return caller;
  }

  Result<WebSession> OpenSession(std::string_view action, const Json& body) const {
    const ClientIdentity client = IdentifyClient(request_, config_);
    const std::string token = GetString(body, "token");
    const std::string password = GetString(body, "password");
    if (action == "link") return backend_.authenticator.SignInWithLink(client, token);
    if (action == "accept") return backend_.authenticator.AcceptInvitation(client, token, password);
    if (action == "password") {
      return backend_.authenticator.SignInWithPassword(client, GetString(body, "name"), password);
    }
    if (action == "change-password") {
      return backend_.authenticator.ChangePassword(client, TRY(GetSignedInUser()),
                                                   GetString(body, "current"), password);
    }
    return MakeError(code::kNotFound, "No API route matches the request method and path.");
  }

  Result<WebResponse> HandleSessionAction(std::string_view action) const {
    const Json body = TRY(ReadJsonBody(kMaxSignInBytes));
    if (action == "invitation") {
      const std::string name =
          TRY(backend_.authenticator.GetInvitedUserName(GetString(body, "token")));
      return MakeEnvelopeResponse(BuildEnvelope("session", Json{{"name", name}}));
    }
    if (action == "close") {
      TRY(GetSignedInUser());
      TRY(CloseWebSession(backend_.catalog, request_.GetCookie(GetCookieName())));
      WebResponse response = MakeEnvelopeResponse(BuildEnvelope("session", Json::object()));
      SetCookie(response, "", {});
      return response;
    }
    const WebSession session = TRY(OpenSession(action, body));
    WebResponse response =
        MakeEnvelopeResponse(BuildEnvelope("session", Json{{"proof", session.proof}}));
    SetCookie(response, session.key, kWebSessionLifetime);
    return response;
  }

  // Always sends an application/octet-stream attachment, so that no workspace file runs in this
  // origin.
  Result<WebResponse> SendFile(std::string_view token) const {
    const User user = TRY(RequireUser(
        TRY(FindUserByWebSessionKey(backend_.catalog, request_.GetCookie(GetCookieName())))));
    const auto download =
        std::make_shared<Download>(TRY(OpenDownload(backend_.catalog, user, token)));
    const auto write_file = [download, control = &backend_.access_control,
                             caller = MakePrincipal(user)](const WebResponse::Writer& write) {
      const ActiveCall transfer(*control, caller, "files.download", {});
      std::string buffer(256 << 10, '\0');
      for (uint64_t remaining_bytes = download->bytes; remaining_bytes > 0;) {
        const ssize_t read_bytes = read(download->file.get(), buffer.data(),
                                        std::min<uint64_t>(remaining_bytes, buffer.size()));
        if (read_bytes <= 0 || !transfer.context().CheckActive()) return false;
        if (!write({buffer.data(), static_cast<size_t>(read_bytes)})) return false;
        remaining_bytes -= read_bytes;
      }
      return true;
    };
    return WebResponse{.content_type = "application/octet-stream",
                       .headers = {{"Content-Disposition", "attachment; filename*=UTF-8''" +
                                                               PercentEncode(download->name)}},
                       .stream = write_file,
                       .stream_bytes = download->bytes};
  }

  Result<WebResponse> ReceiveFile(const Principal& user_principal, std::string_view token) const {
    const ActiveCall transfer(backend_.access_control, user_principal, "files.upload", {});
    StagedFile staged_file = TRY(StageUpload(backend_.catalog, user_principal.user, token));
    TRY(request_.ReceiveBody(kMaxUploadBytes, [&](std::string_view bytes) {
      return transfer.context().CheckActive().and_then(
          [&] { return WriteAll(staged_file.fd(), bytes); });
    }));
    TRY(staged_file.Commit());
    return MakeEnvelopeResponse(BuildEnvelope("upload", Json::object()));
  }

  const ConsoleBackend& backend_;
  const ServerConfig& config_;
  const WebRequest& request_;
};

}  // namespace

void MountConsole(WebServer& server, const ConsoleBackend& backend) {
  server.MountHandler("/", ServeAsset);
  server.MountHandler("/api", [&server, backend](const WebRequest& request) {
    const std::string_view subpath = std::string_view(request.path).substr(4);
    auto response = ApiRequestHandler(backend, server.config(), request)
                        .RouteRequest(SplitString(subpath.substr(subpath.empty() ? 0 : 1), '/'));
    return response ? std::move(*response)
                    : MakeEnvelopeResponse(
                          BuildEnvelope(kTransportName, std::unexpected(response.error())));
  });
  // A provider may redirect to a different host name than the one that has the session cookie.
  server.MountHandler("/oauth/callback", [&server](const WebRequest& request) {
    const std::string page = server.config().GetOrigin() + "/authorized#" + request.query;
    return WebResponse{.status = 303, .headers = {{"Location", page}}};
  });
}

}  // namespace penstock
