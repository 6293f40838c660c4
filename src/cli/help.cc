#include "cli/help.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "cli/options.h"

namespace penstock {
namespace {

constexpr size_t kMaxLineWidth = 100;

// Wraps `text` at `kMaxLineWidth`. The caller has already indented the first line by `indent`.
std::string WrapText(std::string_view text, size_t indent) {
  std::string out;
  for (const std::string& line : SplitString(text, '\n')) {
    size_t column = indent;
    if (!out.empty()) out.append(indent, ' ');
    for (bool is_first = true; const std::string& word : SplitString(line, ' ')) {
      if (!std::exchange(is_first, false)) {
        const bool fits = column + 1 + word.size() <= kMaxLineWidth;
        out += fits ? " " : "\n" + std::string(indent, ' ');
        column = fits ? column + 1 : indent;
      }
      out += word;
      column += word.size();
    }
    out += '\n';
  }
  return out.empty() ? "\n" : out;
}

std::string FormatTwoColumns(const std::vector<std::pair<std::string, std::string>>& rows) {
  size_t width = 0;
  for (const auto& [label, text] : rows) width = std::max(width, label.size());
  std::string out;
  for (const auto& [label, text] : rows) {
    out += Format("  {:{}}  {}", label, width, WrapText(text, width + 4));
  }
  return out;
}

}  // namespace

std::string_view GetProgramName(Program program) {
  return program == Program::kConnection ? "connection" : "penstock";
}

std::string_view GetProgramSummary(Program program) {
  return program == Program::kConnection
             ? "Query and move this workspace's data by a connection's name, with no credential."
             : "Set up connections and workspaces for AI agents.";
}

std::string FormatOptionLabel(const Option& option) {
  if (IsPositional(option)) return option.name + (option.kind == OptionKind::kList ? "..." : "");
  std::string label = ReplaceAll(option.name, ",", ", ");
  if (option.kind == OptionKind::kFlag) return label;
  return label + " " + (option.value_name.empty() ? "VALUE" : option.value_name);
}

std::string FormatSynopsis(const Command& command) {
  std::string synopsis = Format("{} {}", GetProgramName(command.program), command.name);
  for (const Option& option : command.options) {
    if (option.required) {
      synopsis += " " + FormatOptionLabel(option);
    } else if (IsPositional(option)) {
      synopsis += " [" + FormatOptionLabel(option) + "]";
    }
  }
  return synopsis + " [options]";
}

std::string FormatCommandHelp(const Command& command) {
  std::string help =
      Format("{}\nUsage: {}\n\n", WrapText(command.summary, 0), FormatSynopsis(command));
  if (!command.description.empty()) help += WrapText(command.description, 0) + "\n";
  std::vector<std::pair<std::string, std::string>> rows;
  for (const Option& option : command.options)
    rows.emplace_back(FormatOptionLabel(option), option.help);
  rows.emplace_back("--json", "Print one JSON object.");
  help += FormatTwoColumns(rows);
  if (!command.examples.empty())
    help += "\nExamples:\n  " + JoinStrings(command.examples, "\n  ") + "\n";
  return help;
}

std::string FormatProgramHelp(Program program, const std::vector<Command>& commands) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const Command& command : commands) rows.emplace_back(command.name, command.summary);
  return Format(
      "{0}\n\nUsage: {1} COMMAND [options] [--json]\n\n{2}\n"
      "`{1} COMMAND --help` has the options and examples. {3}\n",
      GetProgramSummary(program), GetProgramName(program), FormatTwoColumns(rows),
      program == Program::kConnection ? "Start with `connection list`."
                                      : "Start with `penstock demo`.");
}

}  // namespace penstock
