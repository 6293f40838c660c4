#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct ProfileRequest {
  std::string relation;
  size_t top_count = 5;
  Duration timeout = kDefaultTableScanTimeout;
};
API_SCHEMA(ProfileRequest,
           FIELD(relation, .option = "RELATION", .help = kRelationOrTableHelp, .required = true,
                 .is_audit_detail = true),
           FIELD(top_count, .name = "top", .option = "--top N",
                 .help = "The number of most frequent values. Default: 5.", .max = 100),
           FIELD(timeout, .option = "--timeout S", .help = kTableScanTimeoutHelp,
                 .max = kMaxTableScanTimeoutSeconds));

// Both are null if the column has only NULLs.
struct ValueRange {
  Json min;
  Json max;
};
API_SCHEMA(ValueRange, FIELD(min), FIELD(max));

struct ValueFrequency {
  Json value;
  int64_t count = 0;
};
API_SCHEMA(ValueFrequency, FIELD(value), FIELD(count));

struct ColumnProfile {
  std::string name;
  std::string type;
  int64_t null_count = 0;
  int64_t distinct_count = 0;
  std::optional<ValueRange> range;  // Absent for a nested, JSON or BLOB column.
  std::vector<ValueFrequency> top_values;
};
API_SCHEMA(ColumnProfile, FIELD(name), FIELD(type), FIELD(null_count), FIELD(distinct_count),
           FIELD(range, .flatten = true), FIELD(top_values));

struct TableProfile {
  std::string relation_name;
  std::string run_id;  // Empty for a table or a view.
  int64_t row_count = 0;
  size_t column_count = 0;
  std::vector<ColumnProfile> columns;
};
API_SCHEMA(TableProfile, FIELD(relation_name), FIELD(run_id, .omit_empty = true), FIELD(row_count),
           FIELD(column_count), FIELD(columns));

// The contents of the file at `artifact_path`.
struct ProfileArtifact {
  int version = 1;
  TableProfile profile;
};
API_SCHEMA(ProfileArtifact, FIELD(version), FIELD(profile, .flatten = true));

struct ProfileResponse {
  TableProfile profile;
  bool truncated = false;  // A byte limit excluded some of `columns`.
  std::string artifact_path;
  std::vector<std::string> next_actions;
};
API_SCHEMA(ProfileResponse, FIELD(profile, .flatten = true), FIELD(truncated), FIELD(artifact_path),
           FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<ProfileRequest, ProfileResponse> kProfile{{
    .name = "profile",
    .command = {.summary =
                    "Count each column's NULLs and distinct values, with its range and top values.",
                .description =
                    "The statistics are exact, and are saved under the connection's profile/.",
                .examples = {"connection profile shop_orders",
                             "connection profile shop_orders --top 20 --json"}},
}};

}  // namespace penstock::api
