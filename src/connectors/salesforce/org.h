#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "connector_api/database.h"
#include "http_client/client.h"

namespace penstock::connectors::salesforce {

inline constexpr std::string_view kServiceName = "Salesforce";

// The HTTP client's callback that maps Salesforce's `errorCode` to an error code and next actions.
void RefineError(const http_client::Response& response, Error& error);

struct ObjectField {
  ColumnInfo column;
  std::string type;  // The type name without length, precision or scale.
  bool is_custom = false;
  std::string relationship;          // The parent relationship name, or empty.
  std::vector<std::string> parents;  // The objects that the field can reference.
};

struct Object {
  std::vector<ObjectField> fields;
  std::map<std::string, std::string>
      children;  // Maps a lowercase child relationship name to its object.
};

// A client of one org's REST API.
class Org {
 public:
  Org(http_client::ServiceConfig service, std::string_view version);

  // Returns the path of `resource`, such as "/services/data/v63.0/<resource>".
  std::string BuildPath(std::string_view resource) const { return prefix_ + std::string(resource); }

  // Tags later requests with `run_id`. An empty `run_id` disables the tag.
  void SetRunId(std::string run_id) { run_id_ = std::move(run_id); }

  // Returns the response body for `url`. A URL over `kMaxUrlBytes` is sent as a composite request.
  Result<std::string> GetBody(const std::string& url, const Context& context);
  Result<Json> GetJson(const std::string& url, const Context& context);

  // Describes `names` in batched requests, in order. An object that is not found has no fields.
  Result<std::vector<Object>> DescribeObjects(std::span<const std::string> names,
                                              const Context& context);

  // Describes the object `name` through a cache, because calls count against the org's API quota.
  // The pointer is valid until `EvictExpiredObjects` is called.
  Result<const Object*> FindObject(const std::string& name, const Context& context);
  void EvictExpiredObjects();

  // Returns the "used/allowed" API calls of the last 24 hours from the latest response, or "".
  const std::string& usage() const { return usage_; }

 private:
  Result<http_client::Response> SendRequest(http_client::Request request, const Context& context);
  Result<std::vector<http_client::Response>> GetComposite(std::span<const std::string> urls,
                                                          const Context& context);

  http_client::Client client_;
  std::string prefix_;
  std::string usage_;
  std::string run_id_;
  std::map<std::string, Object> object_cache_;
  Clock::time_point cache_start_time_;
};

}  // namespace penstock::connectors::salesforce
