#include "services/workspaces/workspace_changes.h"

#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "services/connections/name_validation.h"
#include "services/workspaces/workspace_location.h"

namespace penstock {

Result<int64_t> ParseQuota(std::string_view text) {
  const size_t digit_count = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit =
      ReplaceAll(ReplaceAll(ToUpper(TrimWhitespace(text.substr(digit_count))), "B", ""), "I", "");
  const size_t power = unit.size() > 1 ? std::string::npos : std::string_view(" KMGT").find(unit);
  const double number = ParseNumber<double>(text.substr(0, digit_count)).value_or(0);
  const double bytes = power == std::string::npos ? 0 : std::ldexp(number, 10 * power);
  // A value below 1 MiB is most likely a number with a missing unit.
  if (bytes < 0x1p20 || bytes > 0x1p60) {
    return MakeError(
        code::kUsage,
        Format("`quota` is \"{}\"; it must be a size of 1MiB or more, such as 500MiB or 20GiB.",
               TruncateUtf8(text, 40)));
  }
  return static_cast<int64_t>(bytes);
}

Result<Workspace> ApplyWorkspaceChanges(Catalog& catalog, const Principal& caller,
                                        Workspace workspace, const api::WorkspaceChanges& changes) {
  const Workspace original = workspace;
  workspace.name = changes.name.value_or(original.name);
  if (auto validation = ValidateName(workspace.name, "workspace"); !validation) {
    if (!changes.name) validation.error().next_actions = {"Specify a name with --name."};
    return std::unexpected(std::move(validation).error());
  }
  workspace.owner = changes.owner.value_or(original.owner);
  workspace.network = changes.network.value_or(original.network);
  if (changes.quota) workspace.quota_bytes = TRY(ParseQuota(*changes.quota));
  if (!caller.user.is_admin &&
      (changes.path || workspace.owner != original.owner || workspace.network != original.network ||
       workspace.quota_bytes != original.quota_bytes)) {
    return MakeError(code::kForbidden,
                     "Only an admin may set a workspace's directory, owner, network or quota.");
  }
  if (changes.path) workspace.path = TRY(ResolveWorkspacePath(*changes.path));
  if (!TRY(FindUser(catalog, workspace.owner))) {
    return MakeError(code::kNotFound, Format("There is no user named \"{}\".", workspace.owner));
  }
  return workspace;
}

}  // namespace penstock
