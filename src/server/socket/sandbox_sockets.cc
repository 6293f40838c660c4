#include "server/socket/sandbox_sockets.h"

#include "base/format.h"
#include "base/text.h"
#include "server/socket/socket_server.h"

namespace penstock {

Result<std::shared_ptr<const fs::path>> SandboxSockets::OpenSocket(const Principal& caller) {
  const std::string& workspace_id = caller.workspace->id;
  if (caller.token_id.empty() && caller.GetActor().id == caller.owner_id) {
    return std::make_shared<const fs::path>(home_.GetSocketDirectory(workspace_id));
  }
  // The separator is unambiguous, because ids and names cannot contain a colon.
  const std::string label =
      Format("{}:{}:{}", workspace_id, caller.GetActor().name, caller.token_id);
  const fs::path directory = home_.GetSocketDirectory(label);
  {
    const MutexLock lock(mutex_);
    TRY(server_.OpenSocket(label, directory / kWorkspaceSocketName));
    ++sandbox_counts_[label];
  }
  return std::shared_ptr<const fs::path>(new fs::path(directory), [this, label](fs::path* path) {
    delete path;
    ReleaseSocket(label);
  });
}

// The directory is not removed, because a pre-started sandbox may have it mounted.
void SandboxSockets::ReleaseSocket(const std::string& label) {
  const MutexLock lock(mutex_);
  if (--sandbox_counts_[label] > 0) return;
  sandbox_counts_.erase(label);
  server_.CloseSocket(label);
}

Result<Principal> IdentifySandbox(Catalog& catalog, std::string_view label) {
  const std::vector<std::string> parts = SplitString(label, ':');
  Principal caller = TRY(IdentifyAgent(catalog, parts.front(), "sandbox", true));
  if (parts.size() == 1) return caller;
  // If the user was removed, `CheckCaller` rejects the placeholder.
  caller.delegator = TRY(FindUser(catalog, parts[1])).value_or(User{.name = parts[1]});
  caller.token_id = label.substr(label.rfind(':') + 1);
  return caller;
}

}  // namespace penstock
