#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/confined_directory.h"

// The directories and generated guides that let an agent work without other instructions. A guide
// is written only if its content differs, and user files are never modified.
namespace penstock {

struct ConnectionGuide {
  std::string name;
  std::string display_name;
  std::string type;
  std::string status;
  std::string next_action;
  std::vector<std::string> capabilities;
  std::string_view syntax;
  std::optional<std::string> rules;  // If nullopt, RULES.md is not modified.
};

Result<> WriteWorkspaceGuides(const ConfinedDirectory& workspace);
Result<> WriteConnectionGuide(const ConfinedDirectory& workspace, const ConnectionGuide& guide);

// Returns whether connections/<name>/<file_name> has content that Penstock did not generate: it is
// not blank, lacks the generated-file marker, and differs from `expected_text`.
bool HasUserText(const ConfinedDirectory& workspace, std::string_view name,
                 std::string_view file_name, std::string_view expected_text = "");

// Removes the generated guides, and then the directories that are empty. RULES.md counts as
// generated only if `mirrors_rules` is true.
void RemoveConnectionGuide(const ConfinedDirectory& workspace, std::string_view name,
                           bool mirrors_rules);

}  // namespace penstock
