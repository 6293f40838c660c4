#include "services/files/file_browser.h"

#include <algorithm>

#include "base/text.h"
#include "workspace/paths.h"

namespace penstock {

Result<FileLocation> ResolveFileLocation(RequestContext& call, std::string_view path) {
  const Workspace& workspace = call.workspace();
  fs::path relative_path = path.empty() ? "" : TRY(MakeWorkspaceRelative(workspace, path));
  call.audit.detail = relative_path.string();
  ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  return FileLocation{std::move(directory), std::move(relative_path)};
}

api::DirectoryResponse BuildDirectoryPage(std::vector<DirectoryEntry> entries,
                                          const api::DirectoryRequest& request) {
  constexpr size_t kPageSize = 100;
  const std::string filter = ToLower(request.filter);
  std::erase_if(entries,
                [&](const DirectoryEntry& entry) { return !ToLower(entry.name).contains(filter); });
  std::ranges::stable_sort(entries, {}, [](const DirectoryEntry& entry) {
    return std::pair(entry.name.starts_with('.'), !S_ISDIR(entry.status.st_mode));
  });

  api::DirectoryResponse page{.total = entries.size(), .page_size = kPageSize};
  for (const auto& [name, status] :
       entries | std::views::drop(request.offset) | std::views::take(kPageSize)) {
    const mode_t mode = status.st_mode;
    page.entries.push_back({.name = name,
                            .type = S_ISDIR(mode) ? "folder" : (S_ISREG(mode) ? "file" : "other"),
                            .bytes = status.st_size,
                            .modified = FormatIsoTime(status.st_mtime * 1000)});
  }
  return page;
}

}  // namespace penstock
