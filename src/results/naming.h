#pragma once

#include <string>

#include "base/json.h"
#include "catalog/relations.h"

namespace penstock {

// The inputs from which a relation's name is derived.
struct RelationNameSpec {
  std::string connection;
  std::string stem;
  std::string explicit_name;  // The value of --as, or empty.
  std::string source_key;  // A hex digest, equal for all runs of one file with the same parameters.
  bool has_parameters = false;
  std::string connection_id;       // Empty for DUCKDB.
  std::string refreshed_relation;  // The relation that a step of `refresh` replaces.

  bool IsExpiring() const { return has_parameters && explicit_name.empty(); }
};

// Returns a digest of `parts` as 32 hex digits.
std::string ComputeJsonDigest(const Json& parts);

// Returns `name_spec` with its `source_key` set. If a relation was created from the same
// connection, file and parameters before a rename, the result has the previous `connection` and
// `stem`, and so resolves to that relation.
Result<RelationNameSpec> ResolveNameSpec(Catalog& catalog, std::string_view workspace_id,
                                         RelationNameSpec name_spec, std::string_view query_file,
                                         std::string_view parameters);

// Returns the relation name for `name_spec` in the current catalog state. A suffix is stable once
// assigned.
Result<std::string> ChooseRelationName(Catalog& catalog, std::string_view workspace_id,
                                       const RelationNameSpec& name_spec);

}  // namespace penstock
