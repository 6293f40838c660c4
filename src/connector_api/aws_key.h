#pragma once

#include <vector>

#include "connector_api/spec.h"

namespace penstock {

// Returns the settings of an AWS access key, followed by `other_settings`.
inline std::vector<Setting> PrependAwsKeySettings(std::vector<Setting> other_settings) {
  other_settings.insert(
      other_settings.begin(),
      {{.name = "access_key_id",
        .label = "Access key id",
        .help = "The id of the access key. Profiles and instance roles are never used.",
        .required = true},
       {.name = "secret_access_key",
        .label = "Secret access key",
        .help = "The secret of the access key.",
        .kind = SettingKind::kSecret,
        .required = true},
       {.name = "session_token",
        .label = "Session token",
        .help = "Required only for temporary credentials.",
        .kind = SettingKind::kSecret}});
  return other_settings;
}

}  // namespace penstock
