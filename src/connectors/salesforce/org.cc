#include "connectors/salesforce/org.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connector_api/run_tag.h"
#include "http_client/json_page.h"

namespace penstock::connectors::salesforce {
namespace {

// Salesforce allows 16,384 bytes for the URL and the headers together.
constexpr size_t kMaxUrlBytes = 12'000;
constexpr size_t kMaxSubrequests = 25;
constexpr size_t kMaxReplyBytes = 256 << 20;
constexpr std::chrono::minutes kObjectCacheTtl(5);

std::string FormatDeclaredType(const http_client::Node& field) {
  const std::string_view type = field["type"].text();
  if (type == "double" || type == "currency" || type == "percent") {
    return Format("{}({},{})", type, field["precision"].text(), field["scale"].text());
  }
  const bool has_length = type == "string" || type == "textarea";
  return has_length ? Format("{}({})", type, field["length"].text()) : std::string(type);
}

Object ParseObject(const http_client::Node& description) {
  Object object;
  for (const http_client::Node& node : description["fields"]) {
    ObjectField field{.column = {.name = std::string(node["name"].text()),
                                 .type = FormatDeclaredType(node),
                                 .nullable = node["nillable"].text() == "true",
                                 .primary_key = node["type"].text() == "id",
                                 .comment = std::string(node["label"].text())},
                      .type = std::string(node["type"].text()),
                      .is_custom = node["custom"].text() == "true",
                      .relationship = std::string(node["relationshipName"].text())};
    for (const http_client::Node& parent : node["referenceTo"])
      field.parents.emplace_back(parent.text());
    if (!field.parents.empty())
      field.column.references = JoinStrings(field.parents, ".Id or ") + ".Id";
    object.fields.push_back(std::move(field));
  }
  for (const http_client::Node& child : description["childRelationships"]) {
    object.children[ToLower(child["relationshipName"].text())] = child["childSObject"].text();
  }
  return object;
}

}  // namespace

void RefineError(const http_client::Response& response, Error& error) {
  const Json body = response.ParseJsonOrNull();
  const std::string name = body.is_array() && !body.empty() ? GetString(body[0], "errorCode") : "";
  if (name.empty()) return;
  error.message += Format(" ({})", name);
  if (name == "REQUEST_LIMIT_EXCEEDED") {
    error.code = http_client::kRateLimited;
    error.next_actions = {"The org's API quota is exhausted. Use stored relations, or try later."};
  } else if (name == "QUERY_TIMEOUT") {
    error.code = code::kTimeout;
    error.next_actions = {"Filter on an indexed field, such as Id or CreatedDate."};
  } else if (response.status == 400) {
    error.next_actions = {"Correct the query. `connection describe` lists the objects and fields."};
  }
}

Org::Org(http_client::ServiceConfig service, std::string_view version)
    : client_(std::move(service)), prefix_(Format("/services/data/v{}/", PercentEncode(version))) {}

Result<http_client::Response> Org::SendRequest(http_client::Request request,
                                               const Context& context) {
  // Event Monitoring stores this header in ApiEvent.AdditionalInfo.
  if (!run_id_.empty())
    request.headers.emplace_back(Format("x-sfdc-addinfo-{}", kRunTagKey), run_id_);
  http_client::Response response = TRY(client_.FetchResponse(request, context));
  constexpr std::string_view kUsage = "api-usage=";
  if (const std::string info = response.GetHeader("sforce-limit-info"); info.starts_with(kUsage)) {
    usage_ = info.substr(kUsage.size(), info.find_first_of(",;") - kUsage.size());
  }
  return response;
}

Result<std::vector<http_client::Response>> Org::GetComposite(std::span<const std::string> urls,
                                                             const Context& context) {
  Json body;
  for (size_t index = 0; index < urls.size(); ++index) {
    body["compositeRequest"].push_back(
        {{"method", "GET"}, {"url", urls[index]}, {"referenceId", Format("r{}", index)}});
  }
  http_client::Response reply = TRY(SendRequest({.method = "POST",
                                                 .url = BuildPath("composite"),
                                                 .body = SerializeJson(body),
                                                 .max_bytes = kMaxReplyBytes},
                                                context));
  http_client::JsonPage parser;
  const http_client::Node& page = *TRY(parser.Parse(std::move(reply.body), kServiceName));
  std::vector<http_client::Response> parts;
  for (const http_client::Node& part : page["compositeResponse"]) {
    if (part["referenceId"].text() != Format("r{}", parts.size())) break;
    parts.push_back({.status = ParseNumber<int>(part["httpStatusCode"].text()).value_or(0)});
    part["body"].AppendJson(parts.back().body);
  }
  if (parts.size() != urls.size())
    return http_client::MakeBadReplyError(
        kServiceName,
        Format("sent {} composite responses for {} requests", parts.size(), urls.size()));
  return parts;
}

Result<std::string> Org::GetBody(const std::string& url, const Context& context) {
  if (url.size() <= kMaxUrlBytes) {
    return std::move(TRY(SendRequest({.url = url, .max_bytes = kMaxReplyBytes}, context)).body);
  }
  std::vector<http_client::Response> parts = TRY(GetComposite({&url, 1}, context));
  if (!parts.front().ok()) return client_.MakeHttpError(parts.front());
  return std::move(parts.front().body);
}

Result<Json> Org::GetJson(const std::string& url, const Context& context) {
  std::string body = TRY(GetBody(url, context));
  return client_.ParseResponse({.body = std::move(body)});
}

Result<std::vector<Object>> Org::DescribeObjects(std::span<const std::string> names,
                                                 const Context& context) {
  std::vector<Object> objects;
  http_client::JsonPage parser;
  for (size_t index = 0; index < names.size(); index += kMaxSubrequests) {
    std::vector<std::string> urls;
    for (const std::string& name :
         names.subspan(index, std::min(kMaxSubrequests, names.size() - index))) {
      urls.push_back(BuildPath(Format("sobjects/{}/describe", PercentEncode(name))));
    }
    for (http_client::Response& part : TRY(GetComposite(urls, context))) {
      if (!part.ok() && part.status != 404) return client_.MakeHttpError(part);
      objects.push_back(ParseObject(*TRY(parser.Parse(std::move(part.body), kServiceName))));
    }
  }
  return objects;
}

Result<const Object*> Org::FindObject(const std::string& name, const Context& context) {
  const std::string key = ToLower(name);
  if (!object_cache_.contains(key))
    object_cache_.emplace(key, std::move(TRY(DescribeObjects({&name, 1}, context))[0]));
  return &object_cache_.at(key);
}

void Org::EvictExpiredObjects() {
  if (Clock::now() - cache_start_time_ < kObjectCacheTtl) return;
  object_cache_.clear();
  cache_start_time_ = Clock::now();
}

}  // namespace penstock::connectors::salesforce
