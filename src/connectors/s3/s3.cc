#include "connector_api/aws_key.h"
#include "storage/object_session.h"
#include "storage/object_settings.h"
#include "storage/syntax.h"

namespace penstock::connectors::s3 {
namespace {

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& /*context*/) {
  TRY(ValidateObjectSettings(settings, "bucket"));
  if (settings.contains("region") && !IsPlainName(settings["region"])) {
    return MakeError(code::kInvalidSettings,
                     "The setting region must be a region name such as eu-west-1.");
  }
  return {};
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/s3/SYNTAX.md.inc"
  );
  return {{
      .type = "s3",
      .label = "Amazon S3",
      .keywords = {"minio", "r2", "b2", "wasabi", "ceph", "spaces", "bucket", "object storage"},
      .settings = AddObjectSettings(
          PrependAwsKeySettings(
              {{.name = "region",
                .label = "Region",
                .help = "The initial region. Requests are redirected to the bucket's own region.",
                .default_value = "us-east-1"},
               {.name = "addressing",
                .label = "Addressing",
                .help = "The URL style. auto is virtual-hosted for AWS, and path-style otherwise.",
                .kind = SettingKind::kChoice,
                .default_value = "auto",
                .choices = {"auto", "path", "virtual"},
                .group = "Server"}}),
          "bucket", "The URL of an S3-compatible store, such as https://minio.internal:9000."),
      .syntax = kSyntax,
      .open = [](const ConnectionConfig& config,
                 const Context&) { return OpenObjectSession("s3", "bucket", config); },
      .prepare = PrepareSettings,
  }};
}

}  // namespace penstock::connectors::s3
