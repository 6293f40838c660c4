#include "services/connections/connection_settings.h"

#include "base/format.h"
#include "base/text.h"
#include "connector_api/embedded_password.h"
#include "connector_api/url.h"

namespace penstock {
namespace {

constexpr size_t kMaxSettingBytes = 16 << 10;

bool IsHostPath(const Setting& setting) {
  return setting.kind == SettingKind::kHostFile || setting.kind == SettingKind::kHostDirectory;
}

std::unexpected<Error> MakeSettingError(const Setting& setting, std::string_view expected) {
  return MakeError(code::kInvalidSettings,
                   Format("The setting `{}` must be {}.", setting.name, expected));
}

Result<std::string> NormalizeSetting(const Setting& setting, std::string value) {
  if (value.size() > kMaxSettingBytes || value.contains('\0') ||
      (!setting.multiline && value != EscapeControlCharacters(value))) {
    return MakeSettingError(setting, "plain text of at most 16 KiB");
  }
  if (setting.kind != SettingKind::kSecret && ContainsPassword(value)) {
    return MakeSettingError(setting, "specified without a password in it");
  }
  switch (setting.kind) {
    case SettingKind::kSecret:
      return MakeError(code::kInvalidSettings,
                       Format("`{}` is a secret, not a setting.", setting.name),
                       {Format("Set it with --secret-name {} --secret-stdin.", setting.name)});
    case SettingKind::kInteger: {
      const int64_t min_value = setting.name == "max_concurrency" ? 1 : 0;
      const int64_t number = ParseNumber(value).value_or(-1);
      if (setting.name.ends_with("port") && (number < 1 || number > 65535)) {
        return MakeSettingError(setting, "an integer from 1 to 65535");
      }
      if (number < min_value)
        return MakeSettingError(setting, Format("an integer, at least {}", min_value));
      return value;
    }
    case SettingKind::kBoolean:
      value = ToLower(value);
      if (value != "true" && value != "false") return MakeSettingError(setting, "true or false");
      return value;
    case SettingKind::kChoice:
      for (const std::string& choice : setting.choices) {
        if (EqualsIgnoringCase(choice, value)) return choice;
      }
      return MakeSettingError(setting, "one of " + JoinStrings(setting.choices, ", "));
    case SettingKind::kHostFile:
    case SettingKind::kHostDirectory:
      if (!value.starts_with('/')) return MakeSettingError(setting, "an absolute path");
      return fs::path(value).lexically_normal().string();
    case SettingKind::kText:
      break;
  }
  // User information in a URL would store a password in the catalog.
  const size_t scheme_end = value.find("://");
  if ((scheme_end != std::string::npos &&
       value.find('@', scheme_end) < value.find('/', scheme_end + 3)) ||
      (setting.name.ends_with("host") && value.find_first_of("@=;") != std::string::npos)) {
    return MakeSettingError(setting, "specified without a user or password in it");
  }
  return value;
}

}  // namespace

Result<> ApplySetting(const ConnectorSpec& spec, const std::string& key, std::string_view text,
                      StringMap& settings) {
  const Setting* setting = FindSetting(spec, key);
  if (setting == nullptr) {
    std::vector<std::string> names;
    for (const Setting& candidate : spec.settings) {
      if (candidate.kind != SettingKind::kSecret) names.push_back(candidate.name);
    }
    const bool is_plain_name = key == ToSnakeCase(key) && key.size() < 40;
    return MakeError(code::kInvalidSettings,
                     Format("The type {} has no setting {}.", spec.type,
                            is_plain_name ? "`" + key + "`" : "of that name"),
                     {"Its settings: " + JoinStrings(names, ", ")});
  }
  if (const std::string_view value = TrimWhitespace(text); value.empty()) {
    settings.erase(key);
  } else {
    settings[key] = TRY(NormalizeSetting(*setting, std::string(value)));
  }
  return {};
}

Result<> ApplySettings(const ConnectorSpec& spec, const api::Map<Json>& changes,
                       StringMap& settings) {
  for (const auto& [key, value] : changes) {
    const std::string text = value.is_string() ? value.get<std::string>() : SerializeJson(value);
    TRY(ApplySetting(spec, key, value.is_null() ? "" : text, settings));
  }
  return {};
}

std::vector<std::string> FindMissingPaths(const ConnectorSpec& spec,
                                          const StringMap& previous_settings,
                                          const StringMap& settings) {
  std::vector<std::string> warnings;
  for (const auto& entry : settings) {
    const Setting* setting = FindSetting(spec, entry.first);
    if (std::error_code ignored_error; setting != nullptr && IsHostPath(*setting) &&
                                       !std::ranges::contains(previous_settings, entry) &&
                                       !fs::exists(entry.second, ignored_error)) {
      warnings.push_back(Format("`{}` is {}, which does not exist.", entry.first, entry.second));
    }
  }
  return warnings;
}

Result<> ValidateSettings(const User& user, const DataDirectory& data_directory,
                          const ConnectorSpec& spec, const StringMap& previous_settings,
                          const StringMap& settings) {
  std::vector<std::string> missing_names;
  for (const Setting& setting : spec.settings) {
    const auto value = settings.find(setting.name);
    if (value == settings.end()) {
      if (setting.required && setting.kind != SettingKind::kSecret &&
          setting.default_value.empty()) {
        missing_names.push_back(setting.name);
      }
      continue;
    }
    if (!IsHostPath(setting) || std::ranges::contains(previous_settings, *value)) continue;
    if (!user.is_admin) {
      return MakeError(code::kForbidden,
                       Format("Only an admin may set `{}` to a host path.", setting.name));
    }
    std::error_code ignored_error;
    const fs::path canonical_path = fs::weakly_canonical(value->second, ignored_error);
    if (IsPathWithin(data_directory.root, canonical_path) ||
        canonical_path == data_directory.GetCatalogPath() ||
        IsPathWithin(canonical_path, data_directory.GetSecretDirectory()) ||
        IsPathWithin(canonical_path, data_directory.GetRunDirectory())) {
      return MakeSettingError(setting,
                              "a path that does not overlap Penstock's own catalog and secrets");
    }
  }
  if (missing_names.empty()) return {};
  return MakeError(code::kInvalidSettings,
                   Format("A connection of type {} requires the settings: {}.", spec.type,
                          JoinStrings(missing_names, ", ")),
                   {Format("Add --set {}=VALUE.", missing_names.front())});
}

}  // namespace penstock
