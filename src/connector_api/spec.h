#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector_api/session.h"

namespace penstock {

namespace sql {
struct Dialect;
}

enum class SettingKind {
  kText,
  kInteger,
  kBoolean,
  kChoice,
  kHostFile,       // An absolute file path on the broker's host, which only an admin may set.
  kHostDirectory,  // An absolute directory path, with the same restriction.
  kSecret,         // Stored in the secret store, never in the catalog.
};

struct Setting {
  std::string name;
  std::string label;
  std::string help;
  SettingKind kind = SettingKind::kText;
  bool required = false;
  std::string default_value;
  std::vector<std::string> choices;
  std::string group;       // The form section, such as "TLS". Empty for the main section.
  bool multiline = false;  // True for a value such as a PEM key or a JSON document.
};

// The endpoints of the OAuth authorization code flow with PKCE. A connector that uses it has the
// setting `client_id` and the secrets `client_secret` and `refresh_token`.
struct OAuthEndpoints {
  std::string authorize_url;
  std::string token_url;
  std::string scope;
  StringMap authorize_parameters;
};

// Wraps a function that returns `Result<std::unique_ptr<T>>`, where `T` is or implements one
// capability interface. The category derives from `T`, so it always matches the sessions.
class SessionOpener {
 public:
  SessionOpener() = default;

  // `open` is a function or a lambda without captures.
  template <class Function>
  SessionOpener(Function open) : open_(+open), category_(GetCategory(+open)) {}

  Result<std::unique_ptr<Session>> operator()(const ConnectionConfig& config,
                                              const Context& context) const {
    return open_(config, context);
  }
  Category category() const { return category_; }

 private:
  template <class T>
  static Category GetCategory(Result<std::unique_ptr<T>> (* /*open*/)(const ConnectionConfig&,
                                                                      const Context&)) {
    return T::kCategory;
  }

  std::function<Result<std::unique_ptr<Session>>(const ConnectionConfig&, const Context&)> open_;
  Category category_ = Category::kDatabase;
};

// Declares a connector. Validation, the console's form, --set, redaction and the reference derive
// from it.
struct ConnectorSpec {
  std::string type;
  std::string label;
  std::vector<std::string> aliases;
  std::vector<std::string> keywords;  // Search terms that match it in a free-text request.
  // A scheme with the suffix "+tls", such as "rediss+tls", is written without it and enables TLS.
  std::vector<std::string> url_schemes;
  // True if clients disagree on whether `word` in scheme://word@host is the user or the password.
  bool is_lone_url_user_ambiguous = false;
  // --secret-stdin and --secret-env set the first setting of kind `kSecret`.
  std::vector<Setting> settings;
  const sql::Dialect* dialect = nullptr;  // Null if the source's queries are not SQL.
  std::string_view syntax;  // The SYNTAX.md template. "<connection>" stands for the name.

  // Connects and logs in. An error names the connection step that failed.
  SessionOpener open;
  // Optional. Runs when a connection is saved, with the input settings and no secrets. It validates
  // the combination of `settings` and may add one, such as a pinned host key. Returns warnings for
  // the user.
  Result<std::vector<std::string>> (*prepare)(StringMap& settings,
                                              const Context& context) = nullptr;
  // Optional. Returns nullopt if `config` selects an authentication method other than this flow.
  std::optional<OAuthEndpoints> (*oauth)(const ConnectionConfig& config) = nullptr;

  Category category = open.category();  // Derived. A connector does not set it.
};

}  // namespace penstock
