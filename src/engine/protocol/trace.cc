#include "engine/protocol/trace.h"

#include "base/text.h"

namespace penstock::engine {

std::string BuildQualifiedName(const std::vector<std::string>& qualifiers,
                               const std::string& name) {
  static const std::vector<std::string> kDefaultQualifiers = {"", "main", "temp", "workspace"};
  std::string prefix;
  for (const std::string& qualifier : qualifiers) {
    if (!ContainsString(kDefaultQualifiers, ToLower(qualifier))) prefix += qualifier + ".";
  }
  return prefix + name;
}

Trace Trace::FromJson(const Json& document) {
  return {.tables = GetStrings(document, "tables"),
          .calls = GetStrings(document, "calls"),
          .files = GetStrings(document, "files"),
          .gaps = GetStrings(document, "gaps"),
          .effect = {.action = GetString(document, "action"),
                     .kind = GetString(document, "kind"),
                     .name = GetString(document, "name"),
                     .is_temporary = GetBool(document, "temporary")}};
}

Json Trace::ToJson() const {
  return {{"tables", tables},        {"calls", calls},
          {"files", files},          {"gaps", gaps},
          {"action", effect.action}, {"kind", effect.kind},
          {"name", effect.name},     {"temporary", effect.is_temporary}};
}

}  // namespace penstock::engine
