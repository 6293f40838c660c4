#pragma once

#include <optional>
#include <string>

namespace penstock {

// The fields that a handler adds to its call's audit record. They must never contain a secret.
struct AuditDetails {
  std::string connection;  // The connection's name, or the raw argument if it matches none.
  std::string detail;
  std::string statement;
  std::string parameters;  // JSON text.
  std::string run_id;
  std::optional<int64_t> row_count;
};

}  // namespace penstock
