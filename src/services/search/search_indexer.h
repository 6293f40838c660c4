#pragma once

#include <optional>

#include "access/authorized_connection.h"
#include "search/index.h"

namespace penstock {

// The TTL of an indexed schema, and the shorter TTL that applies after a lookup finds no match.
inline constexpr std::chrono::milliseconds kSchemaTtl = std::chrono::minutes(5);
inline constexpr std::chrono::milliseconds kSchemaTtlAfterMiss = std::chrono::seconds(3);

// The `failure` of a schema read that exceeded the timeout of error suggestions. `search` retries
// it.
inline constexpr std::string_view kSchemaReadTimedOut = "Reading the schema timed out.";

// Synchronizes the search index with its sources. Each `Index` function updates one source and
// returns it. The caller must have checked that the connection is available to the workspace.
// Thread-safe.
class SearchIndexer {
 public:
  SearchIndexer(Catalog& catalog, search::Index& index) : catalog_(catalog), index_(index) {}

  // Returns the indexed schema, or nullopt if it is older than `ttl` or from another revision.
  Result<std::optional<search::Source>> FindFreshSchema(const Connection& connection,
                                                        std::chrono::milliseconds ttl) const;

  // Reads and indexes the schema. If the read fails, sets the source's `failure`, and keeps its
  // entries if they are from the same revision. `access` must be authorized for
  // `Permission::kDescribe`.
  Result<search::Source> IndexSchema(const AuthorizedConnection& access,
                                     const Context& context) const;

  Result<search::Source> IndexRules(const Connection& connection) const;

  // Indexes the query files in the workspace's connections/<name>/queries/.
  Result<search::Source> IndexQueries(const Workspace& workspace,
                                      const Connection& connection) const;

  // Indexes the RULES.md in the workspace root.
  Result<search::Source> IndexWorkspaceRules(const Workspace& workspace) const;

  // Indexes the relations and their columns from the catalog, which avoids starting an engine.
  Result<search::Source> IndexRelations(const Workspace& workspace) const;

 private:
  Catalog& catalog_;
  search::Index& index_;
};

}  // namespace penstock
