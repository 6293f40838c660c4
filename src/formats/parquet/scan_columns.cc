#include "formats/parquet/scan_columns.h"

#include "base/format.h"
#include "base/text.h"
#include "formats/parquet/unify.h"

namespace penstock::parquet_files {
namespace {

// A column of the scan, with its source in each group that has it.
struct MatchedColumn {
  std::string name;
  std::vector<FieldExpression> inputs;
};

// Returns the name of `column` in the file. DuckDB appends a suffix such as "_1" to a name that
// repeats another, ignoring case, and the serialized schema does not contain the result.
std::string GetStoredName(const SchemaField& column, const FileSchema& schema) {
  const size_t suffix_offset = column.name.rfind('_');
  const bool is_renamed = suffix_offset != std::string::npos && IsDigit(column.name.back()) &&
                          !schema.schema_bytes.contains(column.name);
  return is_renamed ? column.name.substr(0, suffix_offset) : column.name;
}

// Returns the output name for each column of `schema`. Stored names that differ only in case get
// the name that `name_by_stored_name` has for their exact case. New stored names are added to it.
std::vector<std::string> AssignNames(
    const FileSchema& schema, std::unordered_map<std::string, std::string>& name_by_stored_name) {
  std::vector<std::string> names;
  std::vector<std::string> stored_names;
  for (const SchemaField& column : schema.columns) {
    names.push_back(column.name);
    stored_names.push_back(GetStoredName(column, schema));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const auto assigned_name = name_by_stored_name.find(stored_names[i]);
    if (assigned_name == name_by_stored_name.end() ||
        EqualsIgnoringCase(assigned_name->second, names[i]))
      continue;
    const auto owner = std::ranges::find_if(names, [&](const std::string& name) {
      return EqualsIgnoringCase(name, assigned_name->second);
    });
    if (owner == names.end()) {
      names[i] = assigned_name->second;
    } else if (const std::string& other = stored_names[owner - names.begin()];
               other != stored_names[i] && EqualsIgnoringCase(other, stored_names[i])) {
      std::swap(names[i], *owner);
    }
  }
  for (size_t i = 0; i < names.size(); ++i) name_by_stored_name.emplace(stored_names[i], names[i]);
  return names;
}

// Returns the columns of `groups`, matched by name, in order of first appearance.
std::vector<MatchedColumn> MatchByName(const std::vector<SchemaGroup>& groups) {
  std::vector<MatchedColumn> matched_columns;
  std::unordered_map<std::string, size_t> index_by_name;
  std::unordered_map<std::string, std::string> name_by_stored_name;
  for (size_t group_index = 0; group_index < groups.size(); ++group_index) {
    const FileSchema& schema = *groups[group_index].schema;
    const std::vector<std::string> names = AssignNames(schema, name_by_stored_name);
    for (size_t i = 0; i < names.size(); ++i) {
      const SchemaField& column = schema.columns[i];
      const size_t index =
          index_by_name.emplace(ToLower(names[i]), matched_columns.size()).first->second;
      if (index == matched_columns.size()) matched_columns.push_back({.name = names[i]});
      matched_columns[index].inputs.push_back(
          {{group_index, &column}, QuoteByDoubling(GetColumnAlias(column.name), '"')});
    }
  }
  return matched_columns;
}

// DuckDB cannot plan a scan of a millisecond column whose statistics overflow as microseconds.
bool MayFailToPlan(const FieldExpression& input) {
  const Leaf& leaf = input.source.field->leaf;
  return leaf.may_overflow && leaf.nanos_per_tick == kNanosPerMilli;
}

}  // namespace

std::string GetColumnAlias(const std::string& column_name) {
  return ContainsString(kVirtualColumns, ToLower(column_name)) ? column_name + ".stored"
                                                               : column_name;
}

Result<ScanColumns> PlanColumns(const std::vector<SchemaGroup>& groups, const CanDefer& can_defer,
                                const Context& context) {
  ScanColumns scan_columns;
  for (const auto& [name, inputs] : MatchByName(groups)) {
    ScanColumn& column =
        scan_columns.columns.emplace_back(name, std::vector<std::string>(groups.size(), "NULL"));
    const bool is_deferrable =
        can_defer(ToLower(column.name)) && std::ranges::none_of(inputs, MayFailToPlan);
    bool is_provisional = false;
    const GetProfile get_profile = [&](const FieldSource& source) -> Result<LeafProfile> {
      const InspectedFiles& files = groups[source.schema_index].files;
      if (const auto cached = GetCachedProfile(files, source.field->leaf)) return *cached;
      if (!is_deferrable) return ComputeProfile(files, source.field->leaf, context);
      is_provisional = true;
      return LeafProfile{.has_values = true};
    };
    const UnifiedColumn unified = TRY(UnifyColumn(inputs, get_profile));
    const bool is_deferred = is_deferrable && (is_provisional || !unified.warnings.empty());
    if (is_deferred) {
      scan_columns.deferred_names.insert(ToLower(column.name));
    } else {
      std::ranges::copy(unified.warnings, std::back_inserter(scan_columns.warnings));
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const size_t group_index = inputs[i].source.schema_index;
      column.file_count += groups[group_index].files.size();
      // The condition also keeps the stored column in the plan of a query that uses this one.
      column.expressions[group_index] =
          is_deferred
              ? Format("CASE WHEN error('Deferred Parquet column: ' || ({} IS NULL)) THEN {} END",
                       inputs[i].sql, unified.expressions[i])
              : unified.expressions[i];
    }
  }
  return scan_columns;
}

}  // namespace penstock::parquet_files
