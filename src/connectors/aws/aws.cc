// The AWS account connector. It uses STS and the Resource Groups Tagging API, and libcurl signs the
// requests with SigV4.

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "connector_api/aws_key.h"
#include "connector_api/cloud.h"
#include "connector_api/spec.h"
#include "http_client/client.h"
#include "http_client/settings.h"

namespace penstock::connectors::aws {
namespace {

// Returns the text of the first element `name` in `xml`, which is a small, flat STS response.
std::string GetXmlElementText(std::string_view xml, std::string_view name) {
  const size_t tag = xml.find(Format("<{}>", name));
  if (tag == std::string_view::npos) return "";
  xml.remove_prefix(tag + name.size() + 2);
  std::string text(xml.substr(0, xml.find('<')));
  for (const auto& [entity, character] : http_client::KeyValuePairs{
           {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}}) {
    text = ReplaceAll(text, entity, character);
  }
  return text;
}

// Returns the AWS error code. STS responds in XML and the Tagging API in JSON.
std::string GetErrorName(const http_client::Response& response) {
  const std::string type = GetString(response.ParseJsonOrNull(), "__type");
  return type.empty() ? GetXmlElementText(response.body, "Code") : type.substr(type.find('#') + 1);
}

bool IsTransient(const http_client::Response& response) {
  return !response.ok() && (http_client::IsTransientStatus(response) ||
                            GetErrorName(response).starts_with("Throttl"));
}

void RefineError(const http_client::Response& response, Error& error) {
  static const std::vector<std::string> kAuthErrors = {
      "ExpiredToken",         "ExpiredTokenException",      "InvalidAccessKeyId",
      "InvalidClientTokenId", "InvalidSignatureException",  "SignatureDoesNotMatch",
      "IncompleteSignature",  "UnrecognizedClientException"};
  const std::string name = GetErrorName(response);
  if (name.empty()) return;
  const Json body = response.ParseJsonOrNull();
  const std::string detail = GetXmlElementText(response.body, "Message") +
                             GetString(body, "Message") + GetString(body, "message");
  // Only the first line is used: the rest of a signature error echoes the request, including its
  // session token.
  error.message =
      Format("AWS returned {}: {}", name, TruncateUtf8(detail.substr(0, detail.find('\n')), 600));
  if (ContainsString(kAuthErrors, name)) {
    error.code = code::kAuthFailed;
    error.next_actions = {"Ask the connection's owner to check its access key."};
  } else if (name.starts_with("AccessDenied")) {
    error.code = code::kForbidden;
    error.next_actions = {"`connection inventory` requires the IAM permission tag:GetResources."};
  } else if (name.starts_with("Throttl")) {
    error.code = http_client::kRateLimited;
  }
}

// Parses the ARN arn:partition:service:region:account:type/name in `mapping`. The type may be
// absent, or may be followed by ":" instead of "/".
CloudResource ParseResource(const Json& mapping, const std::string& account) {
  CloudResource resource = {.id = GetString(mapping, "ResourceARN"), .tags = Json::object()};
  std::vector<std::string> parts = SplitString(resource.id, ':');
  parts.resize(std::max<size_t>(parts.size(), 6));
  std::string resource_part = JoinStrings(std::span(parts).subspan(5), ":");
  resource_part.erase(0, resource_part.find_first_not_of('/'));
  const size_t type_end = resource_part.find_first_of(":/");
  resource.account = parts[4].empty() ? account : parts[4];
  resource.name = resource_part.substr(type_end + 1);
  resource.service = parts[2];
  resource.type =
      parts[2] + (type_end == std::string::npos ? "" : ":" + resource_part.substr(0, type_end));
  resource.region = parts[3];
  for (const Json& tag : GetMember(mapping, "Tags")) {
    resource.tags[GetString(tag, "Key")] = GetString(tag, "Value");
  }
  return resource;
}

Result<std::vector<std::string>> ParseRegions(std::string_view list) {
  std::vector<std::string> regions;
  for (const std::string& item : SplitString(list, ',')) {
    const std::string region(TrimWhitespace(item));
    if (region.empty() || !IsAlphanumeric(region, "-")) {
      return MakeError(
          code::kInvalidSettings,
          Format("The setting region has the invalid entry \"{}\"; expected comma-separated "
                 "region names such as eu-west-1.",
                 EscapeControlCharacters(TruncateUtf8(region, 64))));
    }
    if (!ContainsString(regions, region)) regions.push_back(region);
  }
  return regions;
}

class AwsSession final : public CloudSession {
 public:
  AwsSession(ConnectionConfig config, std::vector<std::string> regions)
      : config_(std::move(config)), regions_(std::move(regions)) {}

  Result<CloudIdentity> GetIdentity(const Context& context) override {
    http_client::Client sts(MakeService("sts", regions_.front()));
    const http_client::Response response =
        TRY(sts.FetchResponse({.method = "POST",
                               .url = "/",
                               .body = "Action=GetCallerIdentity&Version=2011-06-15",
                               .content_type = "application/x-www-form-urlencoded"},
                              context));
    const std::string arn = GetXmlElementText(response.body, "Arn");
    if (arn.empty())
      return http_client::MakeBadReplyError("AWS",
                                            "returned no Arn in the GetCallerIdentity response");
    return CloudIdentity{.account = GetXmlElementText(response.body, "Account"),
                         .principal = arn,
                         .details = {{"user_id", GetXmlElementText(response.body, "UserId")},
                                     {"regions", regions_}}};
  }

  Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visitor,
      const Context& context) override {
    const std::string account = TRY(GetIdentity(context)).account;
    std::set<std::string> global_resource_ids;  // Every region may list a global resource.
    for (const std::string& region : regions_) {
      http_client::Client tagging(MakeService("tagging", region));
      http_client::PaginationGuard guard;
      for (Json input = {{"ResourcesPerPage", 100}};;) {
        const Json page = TRY(tagging.FetchJson(
            {.method = "POST",
             .url = "/",
             .headers = {{"X-Amz-Target", "ResourceGroupsTaggingAPI_20170126.GetResources"}},
             .body = SerializeJson(input),
             .content_type = "application/x-amz-json-1.1"},
            context));
        for (const Json& mapping : GetMember(page, "ResourceTagMappingList")) {
          const CloudResource resource = ParseResource(mapping, account);
          if (!resource.region.empty() || global_resource_ids.insert(resource.id).second)
            TRY(visitor(resource));
        }
        const std::string token = GetString(page, "PaginationToken");
        if (token.empty()) break;
        TRY(guard.RecordPageToken("AWS", token));
        input["PaginationToken"] = token;
      }
    }
    return std::vector<std::string>{
        "Resources that were never tagged are missing, as are types that the Resource Groups "
        "Tagging API does not support.",
        Format("Regions other than {} were not searched.", JoinStrings(regions_, ", "))};
  }

 private:
  http_client::ServiceConfig MakeService(std::string_view name, const std::string& region) const {
    http_client::ServiceConfig service = {
        .name = "AWS",
        .base_url = config_.GetSetting("endpoint"),
        .transport_options = {.aws_scope = Format("aws:amz:{}:{}", region, name),
                              .aws_key = Format("{}:{}", config_.GetSetting("access_key_id"),
                                                config_.GetSecret("secret_access_key"))},
        .is_transient = IsTransient,
        .refine_error = RefineError};
    if (service.base_url.empty()) {
      service.base_url = Format("https://{}.{}.amazonaws.com{}", name, region,
                                region.starts_with("cn-") ? ".cn" : "");
    }
    if (const std::string& token = config_.GetSecret("session_token"); !token.empty()) {
      service.headers.emplace_back("X-Amz-Security-Token", token);
    }
    return service;
  }

  ConnectionConfig config_;
  std::vector<std::string> regions_;
};

}  // namespace

std::vector<ConnectorSpec> Declare() {
  return {{
      .type = "aws",
      .label = "AWS account",
      .keywords = {"amazon web services", "ec2", "iam"},
      .settings = PrependAwsKeySettings(
          {{.name = "region",
            .label = "Regions",
            .help = "Comma-separated regions to include in the inventory. "
                    "The access key requires tag:GetResources in each region.",
            .default_value = "us-east-1"},
           {.name = "endpoint",
            .label = "Endpoint",
            .help = "Overrides the endpoint URL of both STS and the Tagging API.",
            .group = "Advanced"}}),
      .syntax =
#include "connectors/aws/SYNTAX.md.inc"
          ,
      .open = [](const ConnectionConfig& config,
                 const Context&) -> Result<std::unique_ptr<CloudSession>> {
        return std::make_unique<AwsSession>(config, TRY(ParseRegions(config.GetSetting("region"))));
      },
      .prepare = [](StringMap& settings, const Context&) -> Result<std::vector<std::string>> {
        if (settings.contains("region")) TRY(ParseRegions(settings["region"]));
        TRY(http_client::ValidateEndpoint(settings, "endpoint"));
        return {};
      },
  }};
}

}  // namespace penstock::connectors::aws
