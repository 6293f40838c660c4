#include "connector_api/url.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connector_api/embedded_password.h"
#include "connector_api/keyword_string.h"

namespace penstock {
namespace {

constexpr size_t kMaxUrlBytes = 8192;
constexpr auto kNotFound = std::string_view::npos;

std::unexpected<Error> MakeInvalidUrlError(std::string_view cause) {
  return MakeError(
      code::kInvalidSettings, Format("The connection string {}.", cause),
      {"Write it as scheme://user@host:port/database, and enter the password separately."});
}

// Truncates `text` at the first `delimiter`, and returns the text after the delimiter.
std::string_view SplitOffSuffix(std::string_view& text, char delimiter) {
  const size_t index = text.find(delimiter);
  if (index == kNotFound) return {};
  return std::exchange(text, text.substr(0, index)).substr(index + 1);
}

// Returns the index of the @ that ends the user information. Passwords often contain unescaped
// punctuation, so this is the last @, unless that is inside a parameter such as ?user=a@b.
size_t FindUserInfoEnd(std::string_view rest) {
  // Any text after a password parameter may be part of the password.
  if (const size_t password = FindPasswordParameter(rest); password != kNotFound) {
    return rest.rfind('@', std::min(rest.rfind('?', password), password));
  }
  const size_t query = rest.rfind('?');
  const size_t last_at_sign = rest.rfind('@');
  if (last_at_sign == kNotFound || query == kNotFound || last_at_sign < query) return last_at_sign;
  const std::string_view parameters = rest.substr(query + 1, last_at_sign - query - 1);
  const std::string_view before_query = rest.substr(0, query);
  const bool has_path_before_query =
      before_query.contains('/') && !rest.substr(last_at_sign).contains('/');
  return parameters.contains('=') && has_path_before_query ? before_query.rfind('@') : last_at_sign;
}

Result<> ParseAddress(std::string_view address, StringMap& settings) {
  std::string_view port;
  if (address.starts_with('[')) {
    address.remove_prefix(1);
    port = SplitOffSuffix(address, ']');
    if (port.starts_with(':')) port.remove_prefix(1);
  } else {
    port = SplitOffSuffix(address, ':');
  }
  if (address.contains(',') || port.contains(','))
    return MakeInvalidUrlError("names more than one host");
  if (!port.empty() && !ParseNumber<uint16_t>(port))
    return MakeInvalidUrlError("has a port that is not a number from 0 to 65535");
  if (!address.empty()) settings["host"] = PercentDecode(address);
  if (!port.empty()) settings["port"] = port;
  return {};
}

std::string NormalizeTlsMode(std::string_view input_mode) {
  static const StringMap kModeAliases = {
      {"disabled", "disable"},           {"allow", "prefer"},       {"preferred", "prefer"},
      {"required", "require"},           {"verifyca", "verify-ca"}, {"verifyfull", "verify-full"},
      {"verify-identity", "verify-full"}};
  const std::string mode = ReplaceAll(ToLower(input_mode), "_", "-");
  return kModeAliases.contains(mode) ? kModeAliases.at(mode) : mode;
}

void ApplyParameters(const ConnectorSpec& spec, const KeywordPairs& parameters, ParsedUrl& parsed) {
  static const StringMap kSettingAliases = {
      {"sslmode", "tls"},        {"ssl_mode", "tls"},     {"sslrootcert", "tls_ca_file"},
      {"ssl_ca", "tls_ca_file"}, {"dbname", "database"},  {"initial_catalog", "database"},
      {"server", "host"},        {"data_source", "host"}, {"uid", "user"},
      {"user_id", "user"},       {"username", "user"},    {"pwd", "password"},
      {"passwd", "password"},    {"pass", "password"}};
  size_t ignored_count = 0;
  for (const auto& [key, value] : parameters) {
    std::string name = ToSnakeCase(key);
    if (kSettingAliases.contains(name)) name = kSettingAliases.at(name);
    const Setting* setting = FindSetting(spec, name);
    if (setting == nullptr) {
      ++ignored_count;
    } else if (setting->kind == SettingKind::kSecret) {
      parsed.had_password = true;
    } else if (name != "tls_ca_file" || value != "system") {
      parsed.settings[name] = name == "tls" ? NormalizeTlsMode(value) : value;
    }
  }
  if (ignored_count > 0) {
    parsed.warnings.push_back(
        Format("{} of the connection string's parameters are not settings of {}, and were ignored.",
               ignored_count, spec.type));
  }
}

// Removes the `export NAME=` prefix and the quotes of a URL copied from a shell or a .env file.
std::string_view StripAssignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals != kNotFound && IsAlphanumeric(text.substr(0, equals), "_. ")) {
    const std::string_view value = TrimWhitespace(text.substr(equals + 1));
    const size_t scheme_end = value.find("://");
    if (scheme_end != kNotFound && IsAlphanumeric(value.substr(0, scheme_end), "\"':+") &&
        FindPasswordParameter(text.substr(0, equals + 1)) == kNotFound) {
      text = value;
    }
  }
  const bool is_quoted =
      text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// `rest` is the text after "://".
Result<> ParseUrlAfterScheme(const ConnectorSpec& spec, std::string_view rest, ParsedUrl& parsed) {
  if (const size_t end = FindUserInfoEnd(rest); end != kNotFound) {
    std::string_view user = rest.substr(0, end);
    if (spec.is_lone_url_user_ambiguous && !user.empty() && !user.contains(':')) {
      parsed.user_or_password = PercentDecode(user);
      parsed.had_password = true;
    } else {
      parsed.had_password = !SplitOffSuffix(user, ':').empty();
      if (!user.empty()) parsed.settings["user"] = PercentDecode(user);
    }
    rest.remove_prefix(end + 1);
  }
  // Some JDBC URLs have ;key=value in place of a query.
  const bool has_semicolons = rest.find(';') < rest.find('?');
  const std::string_view query = SplitOffSuffix(rest, has_semicolons ? ';' : '?');
  if (std::ranges::any_of(rest, IsSpace))
    return MakeInvalidUrlError("has a space that is not written as %20");
  const std::string_view database = SplitOffSuffix(rest, '/');
  TRY(ParseAddress(rest, parsed.settings));
  if (!database.empty()) parsed.settings["database"] = PercentDecode(database);
  KeywordPairs parameters;
  for (const std::string& pair : SplitString(query, has_semicolons ? ';' : '&')) {
    std::string_view key = pair;
    const std::string_view value = SplitOffSuffix(key, '=');
    if (!pair.empty()) parameters.emplace_back(PercentDecode(key), PercentDecode(value));
  }
  ApplyParameters(spec, parameters, parsed);
  return {};
}

// Parses `text` as a URL or as key=value pairs.
Result<> ParseConnectionString(const ConnectorSpec& spec, std::string_view text,
                               ParsedUrl& parsed) {
  const size_t scheme_end = text.find("://");
  if (text.find('=') < scheme_end) {
    const auto parameters = ParseKeywordString(text);
    if (!parameters) return MakeInvalidUrlError("is neither a URL nor a list of key=value pairs");
    ApplyParameters(spec, *parameters, parsed);
    const auto host = parsed.settings.find("host");
    if (host == parsed.settings.end()) return MakeInvalidUrlError("has no `host`");
    if (std::ranges::count(host->second, ':') > 1) return {};
    return ParseAddress(std::string(host->second), parsed.settings);
  }
  // "jdbc:postgresql" and "postgresql+psycopg2" both mean "postgresql".
  std::string scheme = ToLower(text.substr(0, std::min(scheme_end, text.find('+'))));
  if (scheme.starts_with("jdbc:")) scheme.erase(0, 5);
  const bool tls = ContainsString(spec.url_schemes, scheme + "+tls");
  if (scheme_end == kNotFound || !(tls || ContainsString(spec.url_schemes, scheme))) {
    return MakeInvalidUrlError(
        Format("must begin with {}:// for the type {}",
               ReplaceAll(JoinStrings(spec.url_schemes, ":// or "), "+tls", ""), spec.type));
  }
  if (tls) parsed.settings["tls"] = "verify-full";
  return ParseUrlAfterScheme(spec, text.substr(scheme_end + 3), parsed);
}

}  // namespace

const Setting* FindSetting(const ConnectorSpec& spec, std::string_view name) {
  const auto found = std::ranges::find(spec.settings, name, &Setting::name);
  return found == spec.settings.end() ? nullptr : &*found;
}

Result<ParsedUrl> ParseConnectionUrl(const ConnectorSpec& spec, std::string_view url) {
  if (spec.url_schemes.empty()) {
    return MakeError(
        code::kInvalidSettings,
        Format("The connection string does not apply to the type {}.", spec.type),
        {Format("Use --set; `penstock connections types {}` lists the keys.", spec.type)});
  }
  if (url.size() > kMaxUrlBytes)
    return MakeInvalidUrlError(Format("is longer than {} bytes", kMaxUrlBytes));
  ParsedUrl parsed;
  TRY(ParseConnectionString(spec, StripAssignment(TrimWhitespace(url)), parsed));
  // If the syntax was not recognized, the password may have been parsed as part of another value.
  for (const auto& [name, value] : parsed.settings) {
    if (ContainsPassword(value))
      return MakeInvalidUrlError(Format("has a password inside its `{}`", name));
  }
  return parsed;
}

std::string FormatConnectionUrl(const ConnectorSpec& spec, const StringMap& settings) {
  const ConnectionConfig config{.settings = settings};
  const std::string& host = config.GetSetting("host");
  if (spec.url_schemes.empty() || host.empty()) return "";
  std::string scheme = spec.url_schemes.front();
  std::string tls = config.GetSetting("tls");
  for (const std::string& candidate : spec.url_schemes) {
    if (tls == "verify-full" && candidate.ends_with("+tls")) {
      scheme = ReplaceAll(candidate, "+tls", "");
      tls.clear();
    }
  }
  const auto format_component = [&](std::string_view prefix, std::string_view key,
                                    std::string_view suffix) {
    const std::string& value = config.GetSetting(key);
    return value.empty() ? "" : Format("{}{}{}", prefix, PercentEncode(value), suffix);
  };
  return Format("{}://{}{}{}{}{}", scheme,
                format_component("", "user", spec.is_lone_url_user_ambiguous ? ":@" : "@"),
                host.contains(':') ? "[" + host + "]" : PercentEncode(host),
                format_component(":", "port", ""), format_component("/", "database", ""),
                tls.empty() ? "" : "?sslmode=" + PercentEncode(tls));
}

}  // namespace penstock
