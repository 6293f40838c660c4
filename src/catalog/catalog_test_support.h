#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/data_directory.h"
#include "base/random.h"
#include "catalog/connections.h"
#include "catalog/users.h"
#include "catalog/workspaces.h"

namespace penstock {

// A directory that is deleted with this object.
class TemporaryDirectory {
 public:
  TemporaryDirectory() { CreatePrivateDirectory(path_).value(); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored_error;
    fs::remove_all(path_, ignored_error);
  }

  const fs::path& path() const { return path_; }

 private:
  const fs::path path_ =
      fs::canonical(testing::TempDir()) / ("penstock-unit-" + GenerateRandomHex(8));
};

// Returns the error code of `result`, or "ok".
template <class Value>
std::string GetOutcome(const Result<Value>& result) {
  return result ? "ok" : result.error().code;
}

// A test fixture with a real catalog in a temporary data directory. The catalog has the admin
// "admin", and the members "alice" and "bob".
class CatalogFixture : public testing::Test {
 protected:
  CatalogFixture() {
    // `GetStateRoot` reads PENSTOCK_HOME once for each process. The bus address has no listener, so
    // no test can reach the user's keyring.
    static const TemporaryDirectory kProcessDirectory;
    setenv("PENSTOCK_HOME", kProcessDirectory.path().c_str(), 1);
    setenv("DBUS_SESSION_BUS_ADDRESS",
           ("unix:path=" + kProcessDirectory.path().native() + "/bus").c_str(), 1);
    SaveUser(catalog_, {.name = "admin", .is_admin = true}).value();
    SaveUser(catalog_, {.name = "alice"}).value();
    SaveUser(catalog_, {.name = "bob"}).value();
  }

  User GetUser(std::string_view name) { return FindUser(catalog_, name).value().value(); }

  // Creates the workspace's directory under `workspace_parent_`.
  Workspace AddWorkspace(const std::string& name, const std::string& owner) {
    const Workspace workspace{.id = "ws." + GenerateRandomHex(8),
                              .name = name,
                              .path = workspace_parent_.path() / name,
                              .owner = owner};
    fs::create_directories(workspace.path / ".penstock");
    SaveWorkspace(catalog_, workspace).value();
    return workspace;
  }

  // Saves `connection` with a new id, and assigns it to `workspace` if that is not null.
  Connection AddConnection(Connection connection, const Workspace* workspace = nullptr) {
    connection.id = "conn." + GenerateRandomHex(8);
    if (connection.environment.empty()) connection.environment = "test";
    SaveConnection(catalog_, connection).value();
    if (workspace != nullptr) SetAssignment(catalog_, connection.id, workspace->id, true).value();
    return connection;
  }

  const TemporaryDirectory data_directory_root_;
  const TemporaryDirectory workspace_parent_;
  const DataDirectory data_directory_{data_directory_root_.path()};
  const std::unique_ptr<Catalog> owned_catalog_ =
      Catalog::Open(data_directory_.GetCatalogPath()).value();
  Catalog& catalog_ = *owned_catalog_;
};

}  // namespace penstock
