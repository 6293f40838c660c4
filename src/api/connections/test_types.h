#pragma once

#include "api/schema.h"

namespace penstock::api {

struct TestResponse {
  std::string connection;
  std::string message;
  int64_t duration_ms = 0;
  std::vector<std::string> warnings;
};
API_SCHEMA(TestResponse, FIELD(connection), FIELD(message), FIELD(duration_ms), FIELD(warnings));

}  // namespace penstock::api
