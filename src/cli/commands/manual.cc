// Generates man pages and shell completions from the same declarations as --help.

#include <map>
#include <set>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/program.h"
#include "cli/render.h"
#include "ipc/envelope.h"

namespace penstock::commands::manual {
namespace {

// Escapes `text` so that roff treats it as literal text, and appends a newline.
std::string EscapeRoff(std::string_view text) {
  const std::string escaped = ReplaceAll(ReplaceAll(text, "\\", "\\e"), "-", "\\-");
  return "\\&" + ReplaceAll(ReplaceAll(escaped, "'", "\\(aq"), "\n", "\n.br\n\\&") + "\n";
}

std::string BuildManPage(Program program) {
  std::string page = Format(".TH {} 1 \"\" \"Penstock {}\"\n.SH NAME\n{} \\- {}\n",
                            ToUpper(GetProgramName(program)), GetVersion(), GetProgramName(program),
                            GetProgramSummary(program));
  page += ".SH DESCRIPTION\n" +
          EscapeRoff(
              "With --json, a command prints one JSON object. The exit status is 0, 1 on failure, "
              "and 2 on a usage error.") +
          ".SH COMMANDS\n";
  for (const Command& command : ListCommands(program)) {
    page += ".SS\n" + EscapeRoff(FormatSynopsis(command)) +
            EscapeRoff(command.summary + " " + command.description);
    for (const Option& option : command.options) {
      page += ".TP\n.B " + EscapeRoff(FormatOptionLabel(option)) + EscapeRoff(option.help);
    }
    page += ".PP\n.EX\n";
    for (const std::string& example : command.examples) page += EscapeRoff(example);
    page += ".EE\n";
  }
  return page;
}

// Maps each command prefix to its completions: subcommand names and long options.
std::map<std::string, std::set<std::string>> BuildCompletionMap(Program program) {
  std::map<std::string, std::set<std::string>> completions;
  for (const Command& command : ListCommands(program)) {
    std::string prefix;
    for (const std::string& word : SplitString(command.name, ' ')) {
      completions[prefix].insert(word);
      prefix += word + " ";
    }
    completions[prefix].insert({"--json", "--help"});
    for (const Option& option : command.options) {
      if (!IsPositional(option)) completions[prefix].insert(GetLongName(option));
    }
  }
  return completions;
}

// Expands `case_template` for each command prefix. Longer prefixes come first.
std::string FormatCompletionCases(Program program, std::string_view case_template) {
  std::string cases;
  for (const auto& [prefix, words] : BuildCompletionMap(program)) {
    const std::string list = JoinStrings(std::vector(words.begin(), words.end()), " ");
    cases.insert(0, ReplaceAll(ReplaceAll(case_template, "TYPED", prefix), "WORDS", list) + "\n");
  }
  return cases;
}

Result<std::string> BuildCompletionScript(Program program, std::string_view shell) {
  const std::string_view name = GetProgramName(program);
  if (shell == "bash") {
    return Format(R"sh(_{0}() {{
  local words
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{1}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _{0} {0}
)sh",
                  name, FormatCompletionCases(program, R"(    "TYPED"*) words="WORDS" ;;)"));
  }
  if (shell == "zsh") {
    return Format("#compdef {}\ncase \"${{words[2,CURRENT-1]}} \" in\n{}esac || _files\n", name,
                  FormatCompletionCases(program, R"(  "TYPED"*) compadd -- WORDS ;;)"));
  }
  if (shell == "fish") {
    return Format(R"sh(function __{0}_words
  switch "$(string join ' ' -- (commandline -opc)[2..]) "
{1}  end
end
complete -c {0} -a '(__{0}_words)'
)sh",
                  name,
                  FormatCompletionCases(program, R"(    case 'TYPED*'; printf '%s\n' WORDS)"));
  }
  return MakeError(code::kUsage,
                   Format("FORMAT is \"{}\"; it must be man, bash, zsh or fish.", shell));
}

Result<int> RunGenerate(Invocation& invocation) {
  const std::string name = GetString(invocation.arguments, "program");
  if (name != "penstock" && name != "connection") {
    return MakeError(code::kUsage,
                     Format("PROGRAM is \"{}\"; it must be penstock or connection.", name));
  }
  const Program program = name == "penstock" ? Program::kPenstock : Program::kConnection;
  const std::string format = GetString(invocation.arguments, "format");
  const std::string text =
      format == "man" ? BuildManPage(program) : TRY(BuildCompletionScript(program, format));
  return PrintEnvelope(BuildEnvelope("generate", Json{{"text", text}}), invocation.is_json_output,
                       [](const Json& envelope) { return GetString(envelope, "text"); });
}

}  // namespace

std::vector<Command> Declare() {
  return {{.program = Program::kPenstock,
           .name = "generate",
           .summary = "Print a manual page or a shell's completions.",
           .description = "An installation includes these files under share/.",
           .options = {{.name = "FORMAT", .help = "man, bash, zsh or fish.", .required = true},
                       {.name = "PROGRAM", .help = "penstock or connection.", .required = true}},
           .examples = {"penstock generate man connection | man -l -",
                        "source <(penstock generate bash penstock)"},
           .run = RunGenerate}};
}

}  // namespace penstock::commands::manual
