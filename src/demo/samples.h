#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Synthetic databases for trying Penstock. Their generation is deterministic.
namespace penstock::demo {

// The type of the connector that reads the generated databases.
inline constexpr std::string_view kConnectorType = "sqlite";

struct Sample {
  std::string_view name;
  std::string_view display_name;
  std::string_view description;
  std::vector<std::string_view> keywords;
  std::string_view rules;
};

std::span<const Sample> GetSamples();

// Returns the contents of a SQLite file that contains `sample`.
Result<std::string> GenerateDatabase(const Sample& sample);

}  // namespace penstock::demo
