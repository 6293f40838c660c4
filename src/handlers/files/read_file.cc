#include "api/files/read_file.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "dispatch/request_context.h"
#include "services/files/spill_cache.h"
#include "workspace/paths.h"

namespace penstock::handlers {
namespace {

// Skips `line_count` lines, then reads at least `min_bytes` bytes, or up to the end of the file.
Result<std::string> ReadAfterLines(int fd, int64_t line_count, size_t min_bytes,
                                   const Context& context) {
  std::string text;
  while (text.size() < min_bytes) {
    TRY(context.CheckActive());
    char buffer[65536];
    const ssize_t byte_count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
    if (byte_count < 0) return MakeErrnoError("Cannot read the file");
    if (byte_count == 0) break;
    std::string_view chunk(buffer, byte_count);
    while (line_count > 0 && !chunk.empty()) {
      const size_t end = chunk.find('\n');
      if (end != chunk.npos) --line_count;
      chunk.remove_prefix(end == chunk.npos ? chunk.size() : end + 1);
    }
    text += chunk;
  }
  return text;
}

}  // namespace

Result<api::ReadFileResponse> HandleReadFile(RequestContext& call,
                                             const api::ReadFileRequest& request) {
  const fs::path path = TRY(MakeWorkspaceRelative(call.workspace(), request.path));
  const Fd file = TRY(TRY(OpenWorkspace(call.workspace())).OpenForReading(path));
  const std::string text =
      TRY(ReadAfterLines(file.get(), request.offset, kMaxReplyBytes + 1, call.context));
  if (text.contains('\0')) {
    return MakeError(code::kInvalidInput, Format("{} is not a text file.", path.string()),
                     {"Query it with DUCKDB, or inspect it with workspace_shell."});
  }

  api::ReadFileResponse response{.path = path, .offset = request.offset};
  size_t end = 0;
  for (; response.lines < request.limit && end < text.size(); ++response.lines) {
    const size_t line_end = std::min(text.find('\n', end), text.size() - 1) + 1;
    if (line_end > kMaxReplyBytes && response.lines > 0) break;
    end = line_end;
  }
  response.content = TruncateUtf8(text, std::min(end, kMaxReplyBytes));
  response.truncated = response.content.size() < text.size();
  if (response.truncated) response.next_offset = request.offset + response.lines;
  if (end > kMaxReplyBytes) {
    response.warnings.push_back(
        Format("Line {} is truncated after {} bytes. Read the rest with `cut -b` or `tail -c` in "
               "workspace_shell.",
               request.offset + 1, response.content.size()));
  }
  if (!IsUtf8(response.content))
    response.warnings.emplace_back("Bytes that are not UTF-8 are shown as U+FFFD.");
  return response;
}

}  // namespace penstock::handlers
