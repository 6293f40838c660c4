#include "results/naming.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "catalog/connection_names.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

constexpr size_t kMaxExplicitNameLength = 128;

// A view that shadowed a DuckDB system view would break SHOW TABLES and information_schema.
bool IsReservedName(std::string_view name) {
  constexpr auto kSystemViews = std::to_array<std::string_view>(
      {"duckdb_columns", "duckdb_constraints", "duckdb_databases", "duckdb_indexes", "duckdb_logs",
       "duckdb_schemas", "duckdb_tables", "duckdb_types", "duckdb_views", "pragma_database_list",
       "sqlite_master", "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema"});
  return std::ranges::contains(kSystemViews, ToLower(name));
}

Result<std::string> ValidateExplicitName(Catalog& catalog, std::string_view workspace_id,
                                         const std::string& name) {
  if (name.size() > kMaxExplicitNameLength || IsDigit(name[0]) || !IsAlphanumeric(name, "_")) {
    return MakeError(
        code::kUsage,
        Format("--as is \"{}\"; expected up to {} letters, digits and underscores, not "
               "starting with a digit.",
               EscapeControlCharacters(TruncateUtf8(name, kMaxExplicitNameLength + 1)),
               kMaxExplicitNameLength));
  }
  if (IsReservedName(name)) {
    return MakeError(code::kAlreadyExists, Format("{} is a DuckDB system view.", name),
                     {"Choose another name."});
  }
  if (const auto object = TRY(FindUserObject(catalog, workspace_id, name))) {
    return MakeError(code::kAlreadyExists,
                     Format("{} is a {} that was created in DUCKDB; a result cannot replace it.",
                            name, object->kind),
                     {"Choose another name, or drop it in a DUCKDB query first."});
  }
  return name;
}

}  // namespace

std::string ComputeJsonDigest(const Json& parts) {
  return EncodeHex(ComputeSha256(SerializeJson(parts))).substr(0, 32);
}

Result<RelationNameSpec> ResolveNameSpec(Catalog& catalog, std::string_view workspace_id,
                                         RelationNameSpec name_spec, std::string_view query_file,
                                         std::string_view parameters) {
  const auto set_source_key = [&](RelationNameSpec& target, std::string_view path) {
    target.source_key = ComputeJsonDigest(
        {ToLower(target.connection), EncodeHex(path), target.stem, EncodeHex(parameters)});
  };
  name_spec.has_parameters = !parameters.empty();
  set_source_key(name_spec, query_file);
  for (const SourceAlias& alias :
       TRY(FindSourceAliases(catalog, workspace_id, name_spec.connection_id, query_file))) {
    RelationNameSpec previous_spec = name_spec;
    previous_spec.connection = alias.connection;
    if (!alias.query_file.empty()) previous_spec.stem = fs::path(alias.query_file).stem();
    set_source_key(previous_spec, alias.query_file);
    const auto name = ChooseRelationName(catalog, workspace_id, previous_spec);
    const auto relation = name ? TRY(FindRelation(catalog, workspace_id, *name)) : std::nullopt;
    if (relation && relation->source_key == previous_spec.source_key) return previous_spec;
  }
  return name_spec;
}

Result<std::string> ChooseRelationName(Catalog& catalog, std::string_view workspace_id,
                                       const RelationNameSpec& name_spec) {
  if (!name_spec.explicit_name.empty())
    return ValidateExplicitName(catalog, workspace_id, name_spec.explicit_name);
  if (!name_spec.refreshed_relation.empty()) {
    const auto relation = TRY(FindRelation(catalog, workspace_id, name_spec.refreshed_relation));
    if (relation) return relation->name;
  }

  std::string base = ToSnakeCase(name_spec.connection + "_" + name_spec.stem);
  if (IsDigit(base[0])) base.insert(0, "_");
  std::vector<std::string> candidates;
  if (!name_spec.has_parameters && !IsReservedName(base)) candidates.push_back(base);
  for (const size_t digits : {6, 16}) {
    candidates.push_back(base + "_" + name_spec.source_key.substr(0, digits));
  }
  // A fallback for when earlier connections with the same name own all the candidates above.
  candidates.push_back(
      base + "_" + ComputeJsonDigest(name_spec.source_key + name_spec.connection_id).substr(0, 16));

  std::string available_name;
  for (const std::string& name : candidates) {
    if (TRY(FindUserObject(catalog, workspace_id, name))) continue;
    const auto existing_relation = TRY(FindRelation(catalog, workspace_id, name));
    if (existing_relation && existing_relation->source_key == name_spec.source_key &&
        !TRY(IsRunOfOtherConnection(catalog, existing_relation->run_id, name_spec.connection_id))) {
      return name;
    }
    if (!existing_relation && available_name.empty()) available_name = name;
  }
  if (!available_name.empty()) return available_name;
  return MakeError(code::kAlreadyExists,
                   Format("The relation name {} and all its suffixed variants are in use.", base),
                   {"Choose a name with --as."});
}

}  // namespace penstock
