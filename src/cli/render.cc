#include "cli/render.h"

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMaxCellBytes = 100;

// Returns the terminal width: 2 for East Asian characters and emoji, and 0 for combining marks.
size_t GetDisplayWidth(std::string_view text) {
  size_t width = 0;
  for (const unsigned char byte : text) {
    if ((byte & 0xC0) == 0x80 || byte == 0xCC) continue;
    width += (byte >= 0xE3 && byte <= 0xED) || byte >= 0xF0 ? 2 : 1;
  }
  return width;
}

std::string FormatTruncatedCell(const Json& value) {
  std::string text = FormatCell(value);
  if (text.size() <= kMaxCellBytes) return text;
  return std::string(TruncateUtf8(text, kMaxCellBytes - 1)) + "…";
}

}  // namespace

std::string EscapeLines(std::string_view text) {
  std::string out;
  for (const std::string& line : SplitString(text, '\n'))
    out += EscapeControlCharacters(line) + "\n";
  return out;
}

std::string FormatCell(const Json& value) {
  if (value.is_string()) return EscapeControlCharacters(value.get_ref<const std::string&>());
  if (value.is_null()) return "NULL";
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string))
    return SerializeJson(value);
  return EscapeControlCharacters(JoinStrings(value.get<std::vector<std::string>>(), ", "));
}

std::string FormatTable(const Json& records, std::vector<std::string> keys) {
  if (keys.empty() && !records.empty()) {
    for (const auto& [key, value] : records.front().items()) keys.push_back(key);
  }
  std::vector<std::string> lines(records.size() + 2);
  for (const std::string& key : keys) {
    std::vector<std::string> cells = {EscapeControlCharacters(key), ""};
    bool is_numeric = false;
    for (const Json& record : records) {
      const auto value = record.find(key);
      cells.push_back(value == record.end() ? "" : FormatTruncatedCell(*value));
      is_numeric =
          is_numeric || (value != record.end() && (value->is_number() || IsRawJson(*value)));
    }
    const size_t width = GetDisplayWidth(std::ranges::max(cells, {}, GetDisplayWidth));
    cells[1].assign(width, '-');
    for (size_t row = 0; row < cells.size(); ++row) {
      const std::string padding(width - GetDisplayWidth(cells[row]), ' ');
      lines[row] += (is_numeric ? padding + cells[row] : cells[row] + padding) + "  ";
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return keys.empty() ? "" : JoinStrings(lines, "\n") + "\n";
}

std::string FormatDetails(const Json& object, const std::vector<std::string>& keys) {
  size_t width = 0;
  for (const std::string& key : keys) width = std::max(width, key.size());
  std::string out;
  for (const std::string& key : keys) {
    const Json& value = GetMember(object, key);
    if (!value.is_null() && !FormatCell(value).empty()) {
      out += Format("{:{}}  {}\n", EscapeControlCharacters(key), width, FormatCell(value));
    }
  }
  return out;
}

std::string RenderLines(std::string_view text) {
  std::vector<std::string> lines = SplitString(ReplaceAll(text, "\r\n", "\n"), '\n');
  for (std::string& line : lines) line = EscapeControlCharacters(ReplaceAll(line, "\t", "    "));
  return JoinStrings(lines, "\n");
}

std::string FormatCount(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto comma_index = std::ssize(digits) - 3; comma_index > 0; comma_index -= 3)
    digits.insert(comma_index, ",");
  return Format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

int PrintEnvelope(const Json& envelope, bool is_json_output, const Renderer& render) {
  const bool is_success = GetBool(envelope, "success");
  const int status = is_success ? 0 : GetString(envelope, "error") == code::kUsage ? 2 : 1;
  if (is_json_output) return WriteAll(STDOUT_FILENO, SerializeJson(envelope) + "\n") ? status : 1;

  std::string diagnostics;
  if (is_success) {
    std::string text =
        render != nullptr ? render(envelope) : EscapeLines(GetString(envelope, "message"));
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    if (!WriteAll(STDOUT_FILENO, text)) return 1;
  } else {
    diagnostics = EscapeLines(
        Format("error ({}): {}", GetString(envelope, "error"), GetString(envelope, "message")));
  }
  for (const std::string& warning : GetStrings(envelope, "warnings"))
    diagnostics += EscapeLines("warning: " + warning);
  for (const std::string& action : GetStrings(envelope, "next_actions"))
    diagnostics += EscapeLines("next: " + action);
  std::ignore = WriteAll(STDERR_FILENO, diagnostics);
  return status;
}

}  // namespace penstock
