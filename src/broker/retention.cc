#include "broker/retention.h"

#include "base/format.h"
#include "catalog/audit.h"
#include "results/store.h"
#include "secrets/secret_store.h"
#include "services/files/spill_cache.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

using std::chrono::days;

constexpr days kRunRetention{90};
constexpr days kAuditRetention{365};
constexpr days kCacheRetention{7};

int64_t GetCutoffMillis(days age) {
  return GetUnixMillis() - std::chrono::milliseconds(age).count();
}

Result<> ApplyRetention(Catalog& catalog, ResultStore& results, SecretStore& secrets,
                        const Context& context) {
  for (const Workspace& workspace : TRY(ListWorkspaces(catalog))) {
    // A missing or empty directory is skipped, because its file system may not be mounted yet.
    std::error_code error;
    if (!context.CheckActive() || fs::is_empty(workspace.path, error) || error) continue;
    const auto result = results.ApplyRetention(workspace).and_then(
        [&] { return RemoveCacheFilesBefore(workspace, GetCutoffMillis(kCacheRetention)); });
    if (!result)
      LogMessage(
          Format("Cannot apply retention to {}: {}", workspace.name, result.error().message));
  }
  TRY(DeleteRunsBefore(catalog, GetCutoffMillis(kRunRetention)));
  TRY(DeleteAuditRecordsBefore(catalog, GetCutoffMillis(kAuditRetention)));
  return secrets.RemoveUnusedSecrets();
}

}  // namespace

std::unique_ptr<Timer> StartRetentionTimer(Catalog& catalog, ResultStore& results,
                                           SecretStore& secrets) {
  auto timer = std::make_unique<Timer>(
      "Maintenance", std::chrono::hours(1), [&](const std::stop_token& stop_token) {
        const auto result = ApplyRetention(catalog, results, secrets, {.stop_token = stop_token});
        if (!result) LogMessage(result.error().message);
      });
  timer->Schedule(Clock::duration::zero());
  return timer;
}

}  // namespace penstock
