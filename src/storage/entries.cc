#include "storage/entries.h"

#include <map>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"

namespace penstock {

std::optional<int64_t> ParseIsoTimeMillis(std::string_view iso_time) {
  const auto micros = ParseDateTime(iso_time).and_then(&ParsedDateTime::ToMicros);
  return micros ? std::optional(*micros / 1000) : std::nullopt;
}

std::string GuessContentType(std::string_view name) {
  static const std::map<std::string, std::string, std::less<>> kTypes = {
      {".csv", "text/csv"},
      {".gz", "application/gzip"},
      {".html", "text/html"},
      {".jpeg", "image/jpeg"},
      {".jpg", "image/jpeg"},
      {".json", "application/json"},
      {".jsonl", "application/x-ndjson"},
      {".md", "text/markdown"},
      {".ndjson", "application/x-ndjson"},
      {".parquet", "application/vnd.apache.parquet"},
      {".pdf", "application/pdf"},
      {".png", "image/png"},
      {".svg", "image/svg+xml"},
      {".tsv", "text/tab-separated-values"},
      {".txt", "text/plain"},
      {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
      {".xml", "application/xml"},
      {".zip", "application/zip"},
  };
  const auto found = kTypes.find(ToLower(fs::path(name).extension().native()));
  return found == kTypes.end() ? "application/octet-stream" : found->second;
}

Result<std::optional<RemoteEntry>> CheckOverwrite(StorageSession& session, const std::string& path,
                                                  const ReplacePolicy& replace_policy,
                                                  const Context& context) {
  auto existing = session.Stat(path, context);
  if (!existing) {
    if (existing.error().code == code::kFileNotFound) return std::nullopt;
    // A credential may have write permission without read permission.
    if (existing.error().code == code::kForbidden && replace_policy.any_version)
      return std::nullopt;
    return std::unexpected(std::move(existing).error());
  }
  if (existing->is_directory) {
    return MakeError(
        code::kInvalidInput, Format("{} is a directory.", EscapeControlCharacters(path)),
        {"End the remote path with a file name, or with / to upload into the directory."});
  }
  if (!replace_policy.any_version &&
      (replace_policy.version.empty() || existing->version != replace_policy.version)) {
    return MakeError(code::kAlreadyExists,
                     Format("{} already exists.", EscapeControlCharacters(path)));
  }
  return std::move(*existing);
}

}  // namespace penstock
