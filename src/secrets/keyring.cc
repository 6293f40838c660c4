#include "secrets/keyring.h"

#include <libsecret/secret.h>

#include "base/format.h"
#include "base/handle.h"
#include "base/mutex.h"
#include "base/timer.h"

namespace penstock::keyring {
namespace {

constexpr auto kCallTimeout = std::chrono::seconds(20);
constexpr const char* kBusVariable = "DBUS_SESSION_BUS_ADDRESS";

const SecretSchema kSchema = {.name = "dev.penstock.Credential",
                              .attributes = {{"key", SECRET_SCHEMA_ATTRIBUTE_STRING}}};

Mutex call_mutex;  // Serializes calls, which share libsecret's global service object.

// Each call opens a new bus connection, because the broker outlives the user's login sessions.
Result<> RunOnSessionBus(const std::function<void(GCancellable*, GError**)>& call) {
  const MutexLock lock(call_mutex);
  const Handle<GCancellable, g_object_unref> cancellable(g_cancellable_new());
  Timer timeout_timer("The keyring's timeout",
                      [&](const std::stop_token&) { g_cancellable_cancel(cancellable.get()); });
  timeout_timer.Schedule(kCallTimeout);
  GError* error = nullptr;
  const Handle<GDBusConnection, g_object_unref> bus(
      g_bus_get_sync(G_BUS_TYPE_SESSION, cancellable.get(), &error));
  if (bus) {
    // By default GLib terminates the process when the bus closes.
    g_dbus_connection_set_exit_on_close(bus.get(), FALSE);
    call(cancellable.get(), &error);
    secret_service_disconnect();
  }
  if (error == nullptr) return {};
  const Handle<GError, g_error_free> error_owner(error);
  return MakeError(kUnavailable, Format("The OS keyring does not respond: {}", error->message),
                   {"Log in to the desktop and unlock the keyring, or use --secret-store file."});
}

}  // namespace

// GLib reads the address only from the environment. For an existing variable, setenv swaps one
// pointer, so threads that read other variables are unaffected.
void SetBusAddress(const std::string& address) {
  static Mutex environment_mutex;
  const MutexLock lock(environment_mutex);
  setenv(kBusVariable, address.c_str(), 1);
}

Result<> StoreSecret(const std::string& key, const std::string& label, const std::string& secret) {
  bool is_stored = false;
  TRY(RunOnSessionBus([&](GCancellable* cancellable, GError** error) {
    is_stored =
        secret_password_store_sync(&kSchema, SECRET_COLLECTION_DEFAULT, label.c_str(),
                                   secret.c_str(), cancellable, error, "key", key.c_str(), nullptr);
  }));
  if (!is_stored) return MakeError(kUnavailable, "The OS keyring did not store the secret.");
  return {};
}

Result<std::optional<std::string>> FindSecret(const std::string& key) {
  Handle<char, secret_password_free> secret;
  TRY(RunOnSessionBus([&](GCancellable* cancellable, GError** error) {
    secret.reset(
        secret_password_lookup_sync(&kSchema, cancellable, error, "key", key.c_str(), nullptr));
  }));
  if (!secret) return std::nullopt;
  return secret.get();
}

Result<> RemoveSecret(const std::string& key) {
  return RunOnSessionBus([&](GCancellable* cancellable, GError** error) {
    secret_password_clear_sync(&kSchema, cancellable, error, "key", key.c_str(), nullptr);
  });
}

}  // namespace penstock::keyring
