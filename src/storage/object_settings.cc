#include "storage/object_settings.h"

#include "base/format.h"
#include "base/text.h"
#include "http_client/url.h"

namespace penstock {

std::vector<Setting> AddObjectSettings(std::vector<Setting> settings, const std::string& bucket,
                                       std::string_view endpoint_help) {
  settings.insert(
      settings.end(),
      {{.name = bucket,
        .label = ToUpper(bucket.substr(0, 1)) + bucket.substr(1),
        .help =
            Format("Restricts access to one {}. If empty, it is the first path segment.", bucket)},
       {.name = "prefix",
        .label = "Prefix",
        .help = Format("A key prefix in the {}. Access is confined to it.", bucket)},
       {.name = "endpoint",
        .label = "Endpoint",
        .help = std::string(endpoint_help),
        .group = "Server"},
       {.name = "ca_file",
        .label = "CA file",
        .help = "Certificates to trust instead of the system CA store.",
        .kind = SettingKind::kHostFile,
        .group = "Server"}});
  return settings;
}

Result<> ValidateObjectSettings(StringMap& settings, const std::string& bucket_setting) {
  const auto bucket = settings.find(bucket_setting);
  const bool has_bucket = bucket != settings.end() && !bucket->second.empty();
  if (has_bucket && !IsPlainName(bucket->second)) {
    return MakeError(
        code::kInvalidSettings,
        Format("The setting {} must be a bare name, not a URL or a path.", bucket_setting),
        {"Specify a directory inside it with the setting prefix."});
  }
  if (const auto prefix = settings.find("prefix"); prefix != settings.end()) {
    prefix->second.erase(0, prefix->second.find_first_not_of('/'));
    if (!has_bucket && !prefix->second.empty()) {
      return MakeError(code::kInvalidSettings,
                       Format("The setting prefix requires the setting {}.", bucket_setting));
    }
  }
  if (const auto url = settings.find("endpoint"); url != settings.end() && !url->second.empty()) {
    // A query string could contain a signature, and the catalog must not store secrets.
    if (!http_client::ParseOrigin(url->second) || url->second.contains('?')) {
      return MakeError(
          code::kInvalidSettings,
          "The setting endpoint must be a URL that begins with https:// or http://, with no "
          "user and no query string.");
    }
    if (url->second.ends_with('/')) url->second.pop_back();
  }
  return {};
}

bool IsPlainName(std::string_view text) {
  return !text.empty() && !text.starts_with('.') && IsAlphanumeric(text, "-._$");
}

}  // namespace penstock
