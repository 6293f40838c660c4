#include "services/workspaces/workspace_location.h"

#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "workspace/state.h"

namespace penstock {

namespace {

fs::path CanonicalizePath(const fs::path& path) {
  std::error_code ignored_error;  // Opening the directory reports the error.
  const fs::path canonical_path = fs::weakly_canonical(path, ignored_error);
  return canonical_path.has_filename() ? canonical_path : canonical_path.parent_path();
}

}  // namespace

fs::path GetManagedWorkspaceRoot(const DataDirectory& data_directory) {
  return data_directory.root / "workspaces";
}

Result<fs::path> ResolveWorkspacePath(std::string input_path) {
  if (input_path.empty()) return MakeError(code::kUsage, "`path` must not be empty.");
  if (input_path == "~" || input_path.starts_with("~/")) {
    input_path.replace(0, 1, GetEnvironmentVariable("HOME").value_or("~"));
  }
  if (!input_path.starts_with('/') || input_path.contains('\0')) {
    return MakeError(code::kInvalidInput,
                     Format("{} cannot be a workspace: it is not an absolute path.",
                            EscapeControlCharacters(input_path)),
                     {"Start the path with / or ~/."});
  }
  fs::path path = CanonicalizePath(input_path);
  if (!IsUtf8(path.native())) {
    return MakeError(
        code::kInvalidInput,
        Format("{} cannot be a workspace: it resolves to {}, which is not valid UTF-8.", input_path,
               PercentEncode(path.native(), "/ ")),
        {"Rename that directory, or choose another."});
  }
  return path;
}

Result<> ValidateWorkspaceLocation(Catalog& catalog, const DataDirectory& data_directory,
                                   const Workspace& workspace) {
  const fs::path& path = workspace.path;
  const auto make_error = [&](std::string_view reason) {
    return MakeError(code::kInvalidInput,
                     Format("{} cannot be a workspace: {}.", path.string(), reason),
                     {"Choose a new directory, such as ~/penstock/analysis."});
  };
  if (!path.is_absolute()) return make_error("the path is not absolute");
  if (IsPathWithin(CanonicalizePath(GetEnvironmentVariable("HOME").value_or("/")), path)) {
    return make_error("it contains your home directory");
  }
  if (IsPathWithin(data_directory.root, path)) return make_error("it contains Penstock's home");
  if (IsPathWithin(path, data_directory.root) &&
      path.parent_path() != GetManagedWorkspaceRoot(data_directory)) {
    return make_error("it is inside Penstock's home");
  }
  if (const fs::path state_root = CanonicalizePath(GetStateRoot());
      IsPathWithin(state_root, path) || IsPathWithin(path, state_root)) {
    return make_error("it overlaps the directory of Penstock's stored data");
  }
  if (IsPathWithin(GetDaemonPath(), path)) return make_error("it contains Penstock's programs");
  for (const Workspace& other : TRY(ListWorkspaces(catalog))) {
    if (other.id == workspace.id) continue;
    if (IsPathWithin(path, other.path) || IsPathWithin(other.path, path)) {
      return make_error(Format("it overlaps the workspace {}", other.name));
    }
    if (EqualsIgnoringCase(other.name, workspace.name)) {
      return MakeError(code::kAlreadyExists,
                       Format("A workspace named {} exists already.", other.name),
                       {"Choose another name with --name."});
    }
  }
  return {};
}

}  // namespace penstock
