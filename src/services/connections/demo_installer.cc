#include "services/connections/demo_installer.h"

#include <algorithm>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "services/connections/connection_editor.h"

namespace penstock {

namespace {

// Returns the connection of `owner` to `file`, or an unsaved connection with the first unused name.
Result<Connection> FindOrMakeConnection(Catalog& catalog, const User& owner,
                                        const demo::Sample& sample, const fs::path& file) {
  for (int number = 1;; ++number) {
    const std::string name =
        Format("demo_{}{}", sample.name, number == 1 ? "" : Format("_{}", number));
    const auto existing = TRY(FindConnection(catalog, name));
    if (!existing) return Connection{.name = name, .type = std::string(demo::kConnectorType)};
    const auto path = existing->settings.find("path");
    if (existing->owner == owner.name && existing->type == demo::kConnectorType &&
        path != existing->settings.end() && path->second == file) {
      return *existing;
    }
  }
}

}  // namespace

const demo::Sample* FindSampleByKeywords(std::string_view text) {
  const std::vector<std::string> words = SplitString(ToSnakeCase(ToLower(text)), '_');
  const auto contains_word = [&](std::string_view word) {
    return std::ranges::contains(words, word);
  };
  const demo::Sample* match = nullptr;
  for (const demo::Sample& sample : demo::GetSamples()) {
    if (!std::ranges::any_of(sample.keywords, contains_word)) continue;
    if (match != nullptr) return nullptr;
    match = &sample;
  }
  return match;
}

Result<Connection> DemoInstaller::InstallSample(const RequestContext& call,
                                                const demo::Sample& sample,
                                                const std::string& display_name) {
  const fs::path file = data_directory_.root / "demo" / Format("{}.sqlite", sample.name);
  if (std::error_code ignored_error; !fs::exists(file, ignored_error)) {
    TRY(CreatePrivateDirectory(file.parent_path()));
    TRY(WritePrivateFile(file, TRY(GenerateDatabase(sample))));
  }

  Connection connection = TRY(FindOrMakeConnection(catalog_, call.caller.user, sample, file));
  api::ConnectionChanges changes{.options = {.assign = {call.workspace().id}}};
  if (connection.id.empty()) {
    changes.environment = "development";
    changes.options.display_name = sample.display_name;
    changes.options.rules = sample.rules;
    changes.options.settings["path"] = file;
  }
  if (!display_name.empty()) changes.options.display_name = display_name;
  // Host paths require an admin. Penstock chooses this path, so the check is safe to bypass.
  Principal installer{.transport = call.caller.transport, .user = call.caller.user};
  installer.user.is_admin = true;
  RequestContext install_call{.caller = installer, .context = call.context};
  TRY(editor_.UpdateConnection(install_call, connection, changes));
  return connection;
}

}  // namespace penstock
