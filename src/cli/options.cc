#include "cli/options.h"

#include <getopt.h>

#include <cmath>

#include "api/operation.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// getopt_long returns `kFirstLongOptionCode` plus the index for a long option, and 1 for a
// positional.
constexpr int kFirstLongOptionCode = 256;
constexpr int kPositionalCode = 1;

Result<> StoreOptionValue(const Option& option, std::string_view text, Json& arguments) {
  Json& argument = arguments[GetArgumentName(option)];
  const auto make_usage_error = [&](std::string_view reason) {
    return MakeError(code::kUsage, Format("{} {}.", GetLongName(option), reason));
  };
  if (!argument.is_null() && option.kind != OptionKind::kList && option.kind != OptionKind::kFlag) {
    return make_usage_error("is specified more than once");
  }
  switch (option.kind) {
    case OptionKind::kText:
      argument = text;
      break;
    case OptionKind::kFlag:
      argument = true;
      break;
    case OptionKind::kOnOff:
      if (text != "on" && text != "off") return make_usage_error("takes on or off");
      argument = text == "on";
      break;
    case OptionKind::kList:
      argument.push_back(text);
      break;
    case OptionKind::kInteger:
      if (!ParseNumber(text)) return make_usage_error("requires an integer");
      argument = *ParseNumber(text);
      break;
    case OptionKind::kNumber:
      if (!std::isfinite(ParseNumber<double>(text).value_or(NAN)))
        return make_usage_error("requires a number");
      argument = *ParseNumber<double>(text);
      break;
    case OptionKind::kHostPath: {
      std::error_code error;
      argument = fs::absolute(text, error).lexically_normal().string();
      if (error) return make_usage_error("requires a path");
      // `SerializeJson` replaces invalid bytes, so the broker would receive a different path.
      if (ParseJson(SerializeJson(argument)) != argument) {
        return make_usage_error(Format("takes a path that is valid UTF-8, and {} is not. Rename it",
                                       PercentEncode(argument.get<std::string>(), "/ ")));
      }
    }
  }
  return {};
}

std::unexpected<Error> MakeUnknownOptionError(std::string_view token,
                                              const std::vector<Option>& options) {
  const std::string_view name = token.substr(0, token.starts_with("--") ? token.find('=') : 2);
  std::vector<std::string> known_names;
  for (const Option& option : options) known_names.push_back(GetLongName(option));
  if (ContainsString(known_names, name))
    return MakeError(code::kUsage, Format("{} takes no value.", name));
  std::vector<std::string> actions;
  for (const std::string& suggestion : FindSimilarNames(name, known_names, 1))
    actions.push_back("Did you mean " + suggestion + "?");
  return MakeError(code::kUsage, Format("Unknown option {}.", name), std::move(actions));
}

}  // namespace

Option MakeWorkspaceOption() {
  return {.name = "--workspace", .help = std::string(api::kWorkspaceHelp), .value_name = "W"};
}

bool IsPositional(const Option& option) { return !option.name.starts_with('-'); }

std::string GetLongName(const Option& option) { return SplitString(option.name, ',').back(); }

std::string GetArgumentName(const Option& option) {
  return option.argument.empty() ? ToSnakeCase(ToLower(GetLongName(option))) : option.argument;
}

Result<Json> ParseOptions(const Command& command, std::vector<std::string> tokens) {
  std::vector<Option> named_options = {{.name = "--json", .kind = OptionKind::kFlag},
                                       {.name = "-h,--help", .kind = OptionKind::kFlag}};
  std::vector<Option> positionals;
  for (const Option& option : command.options) {
    (IsPositional(option) ? positionals : named_options).push_back(option);
  }
  std::string short_options = "-:";
  std::map<int, const Option*> options_by_code;
  std::vector<option> long_options;
  for (const Option& named_option : named_options) {
    const bool takes_value = named_option.kind != OptionKind::kFlag;
    const int code = kFirstLongOptionCode + static_cast<int>(long_options.size());
    long_options.push_back(
        {&named_option.name[named_option.name.find("--") + 2], takes_value, nullptr, code});
    options_by_code[code] = &named_option;
    if (named_option.name.contains(',')) {
      options_by_code[named_option.name[1]] = &named_option;
      short_options.append(1, named_option.name[1]).append(takes_value ? ":" : "");
    }
  }
  long_options.push_back({});

  tokens.insert(tokens.begin(), command.name);
  std::vector<char*> argv;
  for (std::string& token : tokens) argv.push_back(token.data());
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  Json arguments = Json::object();
  std::vector<std::string> positional_values;
  optind = 0;
  for (int token_index = 1, option_code = 0;
       (option_code = getopt_long(argc, argv.data(), short_options.c_str(), long_options.data(),
                                  nullptr)) != -1;
       token_index = optind) {
    const std::string_view token = argv[token_index];
    if (option_code == kPositionalCode) {
      positional_values.emplace_back(optarg);
    } else if (option_code == ':') {
      return MakeError(code::kUsage, Format("{} requires a value.", token));
    } else if (!options_by_code.contains(option_code) ||
               // Abbreviations are rejected, because a new option could make one ambiguous.
               (option_code >= kFirstLongOptionCode &&
                token.substr(0, token.find('=')) != GetLongName(*options_by_code[option_code]))) {
      return MakeUnknownOptionError(token, named_options);
    } else {
      TRY(StoreOptionValue(*options_by_code[option_code], optarg == nullptr ? "" : optarg,
                           arguments));
    }
  }
  if (GetBool(arguments, "help")) return arguments;

  positional_values.insert(positional_values.end(), tokens.begin() + optind, tokens.end());
  for (size_t positional_index = 0; const std::string& token : positional_values) {
    if (positional_index == positionals.size()) {
      return MakeError(code::kUsage,
                       Format("Too many arguments: `{}` takes {}, and received {}.", command.name,
                              positionals.size(), positional_values.size()));
    }
    TRY(StoreOptionValue(positionals[positional_index], token, arguments));
    if (positionals[positional_index].kind != OptionKind::kList) ++positional_index;
  }
  for (const Option& option : command.options) {
    if (option.required && !arguments.contains(GetArgumentName(option))) {
      return MakeError(code::kUsage, Format("{} is required.", GetLongName(option)));
    }
  }
  return arguments;
}

}  // namespace penstock
