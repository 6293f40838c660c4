#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace penstock {

std::string_view GetVersion();

// The directory that holds all state of one Penstock instance, which the manual calls its home.
struct DataDirectory {
  // Returns $PENSTOCK_HOME if it is set, and otherwise `penstock` in the XDG data directory.
  static Result<DataDirectory> Locate();

  fs::path root;

  fs::path GetCatalogPath() const { return root / "catalog.sqlite"; }
  fs::path GetSecretDirectory() const { return root / "secrets"; }
  fs::path GetLogPath() const { return root / "broker.log"; }
  fs::path GetRunDirectory() const { return root / "run"; }
  fs::path GetOperatorSocketPath() const { return GetRunDirectory() / "operator.sock"; }
  // The directory contains only that workspace's socket, and is mounted at
  // `kSandboxSocketDirectory`.
  fs::path GetSocketDirectory(std::string_view workspace_id) const {
    return GetRunDirectory() / workspace_id;
  }
};

inline constexpr std::string_view kSandboxWorkspace = "/workspace";
inline constexpr std::string_view kSandboxSocketDirectory = "/run/penstock";
inline constexpr std::string_view kWorkspaceSocketName = "workspace.sock";

// Returns the directory that contains bin/ and libexec/penstock/, derived from /proc/self/exe.
fs::path GetInstallDirectory();
fs::path GetDaemonPath();

// Writes one line to the broker's log. `message` must not contain a secret or text that may quote
// one.
void LogMessage(std::string_view message);

}  // namespace penstock
