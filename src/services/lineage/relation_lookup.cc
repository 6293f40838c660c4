#include "services/lineage/relation_lookup.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "catalog/runs.h"

namespace penstock {

Result<Relation> RequireRelation(Catalog& catalog, const Workspace& workspace,
                                 std::string_view name) {
  if (auto relation = TRY(FindRelation(catalog, workspace.id, name))) return *std::move(relation);
  if (const auto object = TRY(FindUserObject(catalog, workspace.id, name))) {
    return MakeError(code::kNotFound,
                     Format("{} is a {} that was created in DUCKDB, not a stored result.",
                            object->name, object->kind),
                     {"Access it with SQL, using `connection query DUCKDB`."});
  }
  std::vector<std::string> names;
  for (const Relation& relation : TRY(ListRelations(catalog, workspace.id))) {
    names.push_back(relation.name);
  }
  const std::vector<std::string> similar_names = FindSimilarNames(name, names);
  return MakeError(
      code::kNotFound, Format("There is no relation named {}.", TruncateUtf8(name, 200)),
      {similar_names.empty() ? "`connection relations` lists them."
                             : Format("Did you mean {}?", JoinStrings(similar_names, " or "))});
}

Result<std::vector<std::string>> ListDependentRelations(Catalog& catalog,
                                                        const Workspace& workspace,
                                                        std::string_view name) {
  const auto is_named_relation = [&](const RunInput& input) {
    return input.kind == "relation" && EqualsIgnoringCase(input.name, name);
  };
  std::vector<std::string> dependents;
  for (const Relation& relation : TRY(ListRelations(catalog, workspace.id))) {
    const auto run = TRY(FindRun(catalog, relation.run_id));
    if (run && std::ranges::any_of(run->lineage.inputs, is_named_relation)) {
      dependents.push_back(relation.name);
    }
  }
  return dependents;
}

}  // namespace penstock
