#include "workspace/guides.h"

#include <array>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr std::string_view kGeneratedMarker =
    "<!-- Written by Penstock, which replaces any edit. -->\n";
constexpr size_t kMaxGuideBytes = 4 << 20;
constexpr std::array kConnectionDirectories = {"queries", "metadata", "profile", "scratch"};

constexpr std::string_view kReadme =
#include "workspace/templates/README.md.inc"
    ;
constexpr std::string_view kRules =
#include "workspace/templates/RULES.md.inc"
    ;
constexpr std::string_view kAnalysis =
#include "workspace/templates/analysis.md.inc"
    ;
constexpr std::string_view kFiles =
#include "workspace/templates/files.md.inc"
    ;
constexpr std::string_view kScheduling =
#include "workspace/templates/scheduling.md.inc"
    ;

Result<> WriteIfChanged(const ConfinedDirectory& workspace, const fs::path& path,
                        std::string_view text) {
  if (workspace.ReadContents(path, kMaxGuideBytes) == text) return {};
  return workspace.WriteContents(path, text);
}

// Returns false without writing if `path` is an existing file that lacks `kGeneratedMarker`.
Result<bool> WriteGeneratedFile(const ConfinedDirectory& workspace, const fs::path& path,
                                std::string_view text) {
  const auto existing_text = workspace.ReadContents(path, kMaxGuideBytes);
  if (existing_text ? !existing_text->starts_with(kGeneratedMarker)
                    : existing_text.error().code != code::kFileNotFound)
    return false;
  TRY(WriteIfChanged(workspace, path, Format("{}{}", kGeneratedMarker, text)));
  return true;
}

std::string FormatConnectionReadme(const ConnectionGuide& guide) {
  static const std::map<std::string_view, std::string_view> kExampleFlags = {
      {"query", " --file connections/<connection>/queries/FILE"},
      {"browse", " --remote-path DIRECTORY"},
      {"download", " --remote-path FILE"},
      {"upload", " --local-path FILE --remote-path FILE"}};
  std::string text = Format(
      "{}# {}\n\n- Name: `{}`\n- Type: `{}`\n- Status: `{}`\n- Capabilities: {}\n\n",
      kGeneratedMarker, EscapeControlCharacters(guide.display_name), guide.name, guide.type,
      guide.status, guide.capabilities.empty() ? "none" : JoinStrings(guide.capabilities, ", "));
  if (guide.capabilities.empty()) return text + guide.next_action + "\n";
  for (const std::string& capability : guide.capabilities) {
    const std::string_view flags =
        kExampleFlags.contains(capability) ? kExampleFlags.at(capability) : "";
    text += Format("    connection {} {}{} --json\n", capability, guide.name,
                   ReplaceAll(flags, "<connection>", guide.name));
  }
  return text +
         "\nRead `RULES.md` (the owner's rules for this connection) and `SYNTAX.md` first. Keep "
         "query files in\n`queries/`, and temporary files in `scratch/`. `describe` saves to "
         "`metadata/`.\n";
}

}  // namespace

Result<> WriteWorkspaceGuides(const ConfinedDirectory& workspace) {
  for (const char* directory :
       {"scripts", "artifacts", "data/uploads", "data/downloads", "data/databases"}) {
    TRY(workspace.CreateDirectories(directory));
  }
  if (!TRY(WriteGeneratedFile(workspace, "README.md", kReadme))) {
    TRY(WriteGeneratedFile(workspace, "workflows/README.md", kReadme));
  }
  TRY(WriteGeneratedFile(workspace, "workflows/analysis.md", kAnalysis));
  TRY(WriteGeneratedFile(workspace, "workflows/files.md", kFiles));
  TRY(WriteGeneratedFile(workspace, "workflows/scheduling.md", kScheduling));
  const auto rules = workspace.GetStatus("RULES.md");
  if (rules || rules.error().code != code::kFileNotFound) return {};
  return workspace.WriteContents("RULES.md", kRules);
}

Result<> WriteConnectionGuide(const ConfinedDirectory& workspace, const ConnectionGuide& guide) {
  const fs::path directory = GetConnectionDirectory(guide.name);
  for (const char* name : kConnectionDirectories)
    TRY(workspace.CreateDirectories(directory / name));
  TRY(WriteIfChanged(workspace, directory / "README.md", FormatConnectionReadme(guide)));
  TRY(WriteIfChanged(
      workspace, directory / "SYNTAX.md",
      Format("{}{}", kGeneratedMarker, ReplaceAll(guide.syntax, "<connection>", guide.name))));
  return guide.rules ? WriteIfChanged(workspace, directory / "RULES.md", *guide.rules) : Result<>();
}

bool HasUserText(const ConfinedDirectory& workspace, std::string_view name,
                 std::string_view file_name, std::string_view expected_text) {
  const auto text =
      workspace.ReadContents(GetConnectionDirectory(name) / file_name, kMaxGuideBytes);
  if (!text) return text.error().code == code::kLimitExceeded;
  return !TrimWhitespace(*text).empty() && !text->starts_with(kGeneratedMarker) &&
         *text != expected_text;
}

void RemoveConnectionGuide(const ConfinedDirectory& workspace, std::string_view name,
                           bool mirrors_rules) {
  const fs::path directory = GetConnectionDirectory(name);
  for (const std::string_view file_name : {"README.md", "SYNTAX.md", "RULES.md"}) {
    const bool is_generated =
        (file_name == "RULES.md" && mirrors_rules) || !HasUserText(workspace, name, file_name);
    if (is_generated && workspace.OpenForReading(directory / file_name)) {
      std::ignore = workspace.RemovePath(directory / file_name);
    }
  }
  const auto remove_if_empty = [&](const fs::path& path) {
    if (const auto entries = workspace.ListEntries(path); entries && entries->empty()) {
      std::ignore = workspace.RemovePath(path);
    }
  };
  for (const char* child : kConnectionDirectories) remove_if_empty(directory / child);
  remove_if_empty(directory);
}

}  // namespace penstock
