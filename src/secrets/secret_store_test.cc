#include "secrets/secret_store.h"

#include <gtest/gtest.h>

#include <future>

#include "base/mutex.h"
#include "base/random.h"
#include "secrets/keyring.h"

// These definitions replace keyring.cc at link time, because the timing of a real keyring's
// responses cannot be controlled.
namespace penstock::keyring {
namespace {

Mutex mutex;
std::map<std::string, std::string> secrets GUARDED_BY(mutex);
std::function<void()> after_next_call GUARDED_BY(mutex);

void RunHook() {
  MutexLock lock(mutex);
  const auto hook = std::exchange(after_next_call, nullptr);
  lock.Unlock();
  if (hook) hook();
}

}  // namespace

void SetBusAddress(const std::string& /*address*/) {}

Result<> StoreSecret(const std::string& key, const std::string& /*label*/,
                     const std::string& secret) {
  const ScopeExit run_hook(RunHook);
  const MutexLock lock(mutex);
  secrets[key] = secret;
  return {};
}

Result<std::optional<std::string>> FindSecret(const std::string& key) {
  const ScopeExit run_hook(RunHook);
  const MutexLock lock(mutex);
  return secrets.contains(key) ? std::optional(secrets[key]) : std::nullopt;
}

Result<> RemoveSecret(const std::string& key) {
  const MutexLock lock(mutex);
  secrets.erase(key);
  return {};
}

}  // namespace penstock::keyring

namespace penstock {
namespace {

class SecretStoreRace : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(home.root);
    catalog = Catalog::Open(home.GetCatalogPath()).value();
    store.emplace(home, *catalog);
    source = store->AddSecret(kKeyringStore, "label", "first").value();
    store->InvalidateCache(source);
  }
  void TearDown() override { fs::remove_all(home.root); }

  // Runs `second` once the keyring has handled `first`, and delays the response to `first` until
  // `second` has finished or has blocked for 300 ms.
  static void InterleaveCalls(const std::function<void()>& first,
                              const std::function<void()>& second) {
    std::future<void> second_future;
    MutexLock lock(keyring::mutex);
    keyring::after_next_call = [&] {
      second_future = std::async(std::launch::async, second);
      second_future.wait_for(std::chrono::milliseconds(300));
    };
    lock.Unlock();
    first();
    second_future.get();
  }

  const DataDirectory home{.root =
                               fs::temp_directory_path() / ("penstock-" + GenerateRandomHex(8))};
  std::unique_ptr<Catalog> catalog;
  std::optional<SecretStore> store;
  CredentialSource source;
};

TEST_F(SecretStoreRace, ASlowReadDoesNotOverwriteARotatedSecret) {
  InterleaveCalls([&] { EXPECT_TRUE(store->GetSecret(source)); },
                  [&] { EXPECT_TRUE(store->ReplaceSecret(source, "label", "rotated")); });
  EXPECT_EQ(store->GetSecret(source), "rotated");
}

TEST_F(SecretStoreRace, ASlowRotationDoesNotOverwriteALaterOne) {
  InterleaveCalls([&] { EXPECT_TRUE(store->ReplaceSecret(source, "label", "second")); },
                  [&] { EXPECT_TRUE(store->ReplaceSecret(source, "label", "third")); });
  EXPECT_EQ(store->GetSecret(source), "third");
}

TEST_F(SecretStoreRace, ASlowReadDoesNotRestoreARemovedSecret) {
  InterleaveCalls([&] { EXPECT_TRUE(store->GetSecret(source)); },
                  [&] { EXPECT_TRUE(store->RemoveSecret(source)); });
  EXPECT_FALSE(store->GetSecret(source));
}

}  // namespace
}  // namespace penstock
