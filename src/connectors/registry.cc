#include "connectors/registry.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "sql/duckdb_dialect.h"

namespace penstock {

// The build generates this function from the subdirectories.
std::vector<ConnectorSpec> DeclareConnectors();

namespace {

std::vector<std::string> GetTypeNames(const ConnectorSpec& spec) {
  std::vector<std::string> names = spec.aliases;
  names.push_back(spec.type);
  return names;
}

// Returns the connectors whose name, alias or label occurs in `text`, or, if there are none, those
// with a keyword that occurs in it.
std::vector<const ConnectorSpec*> FindMentionedConnectors(std::string_view text) {
  const std::string words = ToSnakeCase(ToLower(text));
  const auto is_mentioned = [&](const std::string& phrase) {
    return ("_" + words + "_").contains("_" + ToSnakeCase(ToLower(phrase)) + "_");
  };
  std::vector<const ConnectorSpec*> name_matches;
  std::vector<const ConnectorSpec*> keyword_matches;
  for (const ConnectorSpec& spec : GetConnectorSpecs()) {
    if (std::ranges::any_of(GetTypeNames(spec), is_mentioned) || is_mentioned(spec.label)) {
      name_matches.push_back(&spec);
    } else if (std::ranges::any_of(spec.keywords, is_mentioned)) {
      keyword_matches.push_back(&spec);
    }
  }
  // In "AWS S3" or "MySQL on Azure", the cloud provider is only the location of the source.
  const auto is_cloud = [](const ConnectorSpec* spec) {
    return spec->category == Category::kCloud;
  };
  if (!std::ranges::all_of(name_matches, is_cloud)) std::erase_if(name_matches, is_cloud);
  return name_matches.empty() ? keyword_matches : name_matches;
}

std::unexpected<Error> MakeUnknownTypeError(std::string_view type, std::string_view intent) {
  std::vector<std::string> valid_types;
  std::vector<std::string> suggested_types;
  const auto mentioned_specs = FindMentionedConnectors(Format("{} {}", type, intent));
  for (const ConnectorSpec& spec : GetConnectorSpecs()) {
    valid_types.push_back(spec.type);
    if (std::ranges::contains(mentioned_specs, &spec) ||
        !FindSimilarNames(type, GetTypeNames(spec)).empty()) {
      suggested_types.push_back(spec.type);
    }
  }
  auto failure =
      MakeError(code::kUnknownType,
                type.empty() ? "`type` is not set, and `intent` does not match exactly one type."
                             : Format("\"{}\" is not a connection type.", type),
                {"Choose one of: " +
                 JoinStrings(suggested_types.empty() ? valid_types : suggested_types, ", ")});
  failure.error().details =
      SerializeJson({{"valid_types", valid_types}, {"suggested_types", suggested_types}});
  return failure;
}

}  // namespace

const std::vector<ConnectorSpec>& GetConnectorSpecs() {
  static const std::vector<ConnectorSpec> kSpecs = [] {
    std::vector<ConnectorSpec> specs = DeclareConnectors();
    if (const Result<> result = CheckUniqueTypeNames(specs); !result) {
      std::fprintf(stderr, "%s\n", result.error().message.c_str());
      std::abort();
    }
    std::ranges::stable_sort(specs, {}, &ConnectorSpec::category);
    for (ConnectorSpec& spec : specs) {
      spec.settings.push_back(
          {.name = "max_concurrency",
           .label = "Concurrent calls",
           .help = "The maximum number of concurrent calls to the source. Further calls wait.",
           .kind = SettingKind::kInteger,
           .default_value = "8",
           .group = "Limits"});
    }
    return specs;
  }();
  return kSpecs;
}

Result<> CheckUniqueTypeNames(std::span<const ConnectorSpec> specs) {
  std::set<std::string> names;
  for (const ConnectorSpec& spec : specs) {
    for (const std::string& name : GetTypeNames(spec)) {
      if (names.insert(name).second) continue;
      return MakeError(
          code::kInternal,
          Format("The connector type name or alias \"{}\" is declared more than once.", name));
    }
  }
  return {};
}

std::vector<const sql::Dialect*> ListSqlDialects() {
  std::vector<const sql::Dialect*> dialects = {&sql::kDuckdbDialect};
  for (const ConnectorSpec& spec : GetConnectorSpecs()) {
    if (spec.dialect != nullptr && !std::ranges::contains(dialects, spec.dialect))
      dialects.push_back(spec.dialect);
  }
  return dialects;
}

Result<const ConnectorSpec*> FindConnector(std::string_view type) {
  const std::string normalized_type = ToSnakeCase(ToLower(type));
  for (const ConnectorSpec& spec : GetConnectorSpecs()) {
    if (spec.type == normalized_type || ContainsString(spec.aliases, normalized_type)) return &spec;
  }
  return MakeUnknownTypeError(type, "");
}

Result<const ConnectorSpec*> InferConnector(std::string_view type, std::string_view intent) {
  if (const auto exact_match = FindConnector(type)) return exact_match;
  if (const auto mentioned_specs = FindMentionedConnectors(intent); mentioned_specs.size() == 1)
    return mentioned_specs.front();
  return MakeUnknownTypeError(type, intent);
}

}  // namespace penstock
