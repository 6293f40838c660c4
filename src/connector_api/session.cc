#include "connector_api/session.h"

#include "base/text.h"

namespace penstock {
namespace {

const std::string& GetValueOrEmpty(const StringMap& map, std::string_view key) {
  static const std::string kEmpty;
  const auto found = map.find(key);
  return found == map.end() ? kEmpty : found->second;
}

}  // namespace

const std::string& ConnectionConfig::GetSetting(std::string_view key) const {
  return GetValueOrEmpty(settings, key);
}

const std::string& ConnectionConfig::GetSecret(std::string_view key) const {
  return GetValueOrEmpty(secrets, key);
}

int64_t ConnectionConfig::GetInteger(std::string_view key) const {
  return ParseNumber(GetSetting(key)).value_or(0);
}

}  // namespace penstock
