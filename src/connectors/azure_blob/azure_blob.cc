#include "http_client/oauth.h"
#include "http_client/settings.h"
#include "storage/object_session.h"
#include "storage/object_settings.h"
#include "storage/syntax.h"

namespace penstock::connectors::azure_blob {
namespace {

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  TRY(ValidateObjectSettings(settings, "container"));
  const ConnectionConfig config = {.settings = settings};
  if (settings.contains("account_name") && !IsPlainName(config.GetSetting("account_name"))) {
    return MakeError(code::kInvalidSettings,
                     "The setting account_name must be a bare name, not a URL.");
  }
  if (config.GetSetting("client_id").empty() != config.GetSetting("tenant_id").empty()) {
    return MakeError(code::kInvalidSettings,
                     "A service principal requires both tenant_id and client_id.");
  }
  return http_client::ValidateEndpoints(settings, context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/azure_blob/SYNTAX.md.inc"
  );
  return {{
      .type = "azure_blob",
      .label = "Azure Blob Storage",
      .keywords = {"blob", "adls", "data lake", "storage account"},
      .settings = AddObjectSettings(
          {{.name = "account_name",
            .label = "Storage account",
            .help = "The name of the storage account.",
            .required = true},
           {.name = "secret",
            .label = "Account key, SAS token or client secret",
            .help = "A client secret if a client id is set; otherwise a key or a SAS token.",
            .kind = SettingKind::kSecret,
            .required = true},
           {.name = "tenant_id",
            .label = "Tenant id",
            .help = "The Entra ID tenant of the service principal.",
            .group = "Service principal"},
           {.name = "client_id",
            .label = "Client id",
            .help = "The service principal's application id.",
            .group = "Service principal"},
           http_client::MakeEndpointSetting("login_url", "Sign-in URL",
                                            http_client::kMicrosoftLoginUrl)},
          "container", "Default: https://<account>.blob.core.windows.net."),
      .syntax = kSyntax,
      .open = [](const ConnectionConfig& config,
                 const Context&) { return OpenObjectSession("azure_blob", "container", config); },
      .prepare = PrepareSettings,
  }};
}

}  // namespace penstock::connectors::azure_blob
