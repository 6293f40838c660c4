#pragma once

#include "catalog/catalog.h"

// A manifest is a JSON copy of a stored result's rows in `runs` and `relations`. It restores the
// result in a catalog that has no record of it.
namespace penstock {

// `run_id` must be the run of a current relation.
Result<std::string> ExportResultManifest(Catalog& catalog, std::string_view run_id);

// Fails if `manifest` is not a valid manifest.
Result<std::string> GetManifestRelationName(Catalog& catalog, std::string_view manifest);

// Inserts the run and the relation `relation_name`, which must not exist. Call it in a transaction.
Result<> ImportResultManifest(Catalog& catalog, std::string_view manifest,
                              std::string_view relation_name);

}  // namespace penstock
