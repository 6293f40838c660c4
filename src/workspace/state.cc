#include "workspace/state.h"

#include "base/data_directory.h"
#include "base/json.h"
#include "workspace/state_links.h"

namespace penstock {
namespace {

constexpr std::string_view kRecordFile = "workspace.json";
constexpr size_t kMaxRecordBytes = 64 << 10;

Result<> WriteRecordIfChanged(const ConfinedDirectory& state, const StateRecord& record) {
  if (ReadStateRecord(state.root()) == record) return {};
  const Json document = {
      {"name", record.name}, {"path", record.path}, {"removed", record.is_removed}};
  TRY(state.WriteContents(kRecordFile, SerializeJsonIndented(document) + "\n",
                          /*is_durable=*/true));
  return SyncPath(GetStateRoot());
}

}  // namespace

const fs::path& GetStateRoot() {
  // `value()` cannot fail, because the broker does not start without a data directory.
  static const fs::path kRoot = DataDirectory::Locate().value().root / "state";
  return kRoot;
}

fs::path GetStateDirectory(std::string_view workspace_id) { return GetStateRoot() / workspace_id; }

Result<StateRecord> ReadStateRecord(const fs::path& state_directory) {
  const ConfinedDirectory state = TRY(ConfinedDirectory::Open(state_directory));
  const Json document = TRY(ParseJson(TRY(state.ReadContents(kRecordFile, kMaxRecordBytes))));
  return StateRecord{.name = GetString(document, "name"),
                     .path = GetString(document, "path"),
                     .is_removed = GetBool(document, "removed")};
}

Result<> WriteStateRecord(const Workspace& workspace) {
  const fs::path directory = GetStateDirectory(workspace.id);
  TRY(CreatePrivateDirectory(directory));
  const ConfinedDirectory state = TRY(ConfinedDirectory::Open(directory));
  for (const LinkedDirectory& linked_directory : kLinkedDirectories) {
    if (!linked_directory.is_created_on_demand) TRY(state.CreateDirectories(linked_directory.name));
  }
  // A sandbox mounts this directory as .penstock, which git must ignore there too.
  TRY(WriteGitignore(state));
  return WriteRecordIfChanged(state, {.name = workspace.name, .path = workspace.path});
}

Result<> MarkStateRemoved(const Workspace& workspace) {
  const fs::path directory = GetStateDirectory(workspace.id);
  RemoveClaimAttribute(workspace.path);
  if (!ReadStateRecord(directory)) return {};
  const ConfinedDirectory state = TRY(ConfinedDirectory::Open(directory));
  for (const DirectoryEntry& entry : TRY(state.ListEntries(kCacheDirectory))) {
    TRY(state.RemovePath(fs::path(kCacheDirectory) / entry.name));
  }
  return WriteRecordIfChanged(state,
                              {.name = workspace.name, .path = workspace.path, .is_removed = true});
}

bool HasStoredData(const fs::path& state_directory) {
  return std::ranges::any_of(std::array{kResultsDirectory, kQuarantineDirectory, kEngineDirectory},
                             [&](std::string_view name) {
                               std::error_code error;
                               return !fs::is_empty(state_directory / name, error) && !error;
                             });
}

}  // namespace penstock
