#include <cstdlib>

#include "http_client/oauth.h"
#include "http_client/settings.h"
#include "storage/object_session.h"
#include "storage/object_settings.h"
#include "storage/syntax.h"

namespace penstock::connectors::gcs {
namespace {

Result<std::unique_ptr<StorageSession>> OpenSession(const ConnectionConfig& config,
                                                    const Context& /*context*/) {
  // Validates the key first: the SDK would report an invalid key late, and might echo its contents.
  const auto account = TRY(http_client::CreateGoogleCredential(config, ""));
  ConnectionConfig resolved_config = config;
  if (config.GetSetting("project_id").empty())
    resolved_config.settings["project_id"] = account.project_id;
  return OpenObjectSession("gcs", "bucket", resolved_config);
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& /*context*/) {
  TRY(ValidateObjectSettings(settings, "bucket"));
  return {};
}

// Unsets the environment variables that override SDK options. They could send a token to another
// host, log requests, or bill another project.
void UnsetSdkEnvironmentVariables() {
  for (const char* name :
       {"CLOUD_STORAGE_EMULATOR_ENDPOINT", "CLOUD_STORAGE_TESTBENCH_ENDPOINT",
        "CLOUD_STORAGE_ENABLE_TRACING", "GOOGLE_CLOUD_CPP_ENABLE_CLOG",
        "GOOGLE_CLOUD_CPP_ENABLE_TRACING", "GOOGLE_CLOUD_CPP_EXPERIMENTAL_LOG_CONFIG",
        "GOOGLE_CLOUD_CPP_EXPERIMENTAL_DISABLE_SELF_SIGNED_JWT", "GOOGLE_CLOUD_CPP_USER_PROJECT",
        "GOOGLE_CLOUD_QUOTA_PROJECT", "GOOGLE_CLOUD_UNIVERSE_DOMAIN"}) {
    unsetenv(name);
  }
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  UnsetSdkEnvironmentVariables();
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/gcs/SYNTAX.md.inc"
  );
  return {{
      .type = "gcs",
      .label = "Google Cloud Storage",
      .keywords = {"cloud storage", "gs"},
      .settings = AddObjectSettings(
          {http_client::MakeServiceAccountKeySetting(
               "The contents of the service account's JSON key file."),
           {.name = "project_id",
            .label = "Project",
            .help = "The project whose buckets are listed. Default: the key's project."}},
          "bucket", "Default: https://storage.googleapis.com."),
      .syntax = kSyntax,
      .open = OpenSession,
      .prepare = PrepareSettings,
  }};
}

}  // namespace penstock::connectors::gcs
