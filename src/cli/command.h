#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace penstock {

class Client;

enum class Program { kConnection, kPenstock };

enum class OptionKind {
  kText,
  kInteger,
  kNumber,
  kFlag,
  kOnOff,     // "on" or "off", parsed into a bool.
  kList,      // Repeatable; parsed into an array of strings.
  kHostPath,  // A path, resolved against the current directory.
};

struct Option {
  // "--sample-rows", "-c,--command", or an upper-case name such as "NAME" for a positional.
  std::string name;
  std::string help;
  OptionKind kind = OptionKind::kText;
  bool required = false;
  std::string value_name;  // The value's placeholder in the help, such as "FILE".
  // The operation's argument name. Defaults to `name` in lower snake_case, such as "sample_rows".
  std::string argument;
};

using Renderer = std::function<std::string(const Json& envelope)>;

// The state of one execution of a command.
struct Invocation {
  Json arguments;  // The parsed options.
  bool is_json_output = false;
  Client& client;
};

// The description from which parsing, help, man pages and completions derive. Most commands come
// from an operation's declaration; see cli/derived_command.h. To customize one, or to add a command
// that has no operation, return it from `std::vector<Command> commands::<file stem>::Declare()` in
// a file of commands/.
struct Command {
  Program program = Program::kConnection;
  // For example "query" or "connections add". Replacing spaces with dots gives the operation name.
  std::string name;
  std::string summary;
  std::string description;  // Optional text that --help prints after `summary`.
  std::vector<Option> options;
  std::vector<std::string> examples;

  // Optional. Modifies `arguments` before the request is sent.
  Result<> (*prepare)(Json& arguments) = nullptr;
  // Formats a successful envelope as text. If null, the envelope's `message` is printed. `warnings`
  // and `next_actions` are printed afterwards in both cases.
  Renderer render;
  // Optional. Replaces the default single request to the broker, and returns the exit status.
  Result<int> (*run)(Invocation& invocation) = nullptr;
};

}  // namespace penstock
