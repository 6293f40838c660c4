#include "engine/worker/readers/suggest_reader.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock::engine {
namespace {

// `prefix` is the first bytes of a file.
std::string_view GuessReader(std::string_view prefix) {
  if (prefix.starts_with("PAR1")) return "read_parquet";
  if (prefix.starts_with("PK\3\4")) return "read_xlsx";
  if (prefix.starts_with("\xEF\xBB\xBF")) prefix.remove_prefix(3);
  prefix = TrimWhitespace(prefix);
  return prefix.starts_with('{') || prefix.starts_with('[') ? "read_json" : "read_csv";
}

}  // namespace

std::optional<Error> SuggestReader(const FileTables& tables, const std::string& name) {
  if (name.find_first_of("./") == std::string::npos) return std::nullopt;
  const auto file = tables.ListFiles({name}).and_then(
      [](const std::vector<ListedFile>& files) { return files.front().input.open(); });
  // A name with a dot and no slash may be a misspelled table.
  if (!file) return name.contains('/') ? std::optional(file.error()) : std::nullopt;
  std::string prefix(256, '\0');
  prefix.resize(std::max<ssize_t>(0, read(file->get(), prefix.data(), prefix.size())));
  const std::string path = QuoteByDoubling(name, '\'');
  return MakeError(
             code::kQueryFailed,
             Format(
                 "The file extension of {0} matches no reader. Specify one, as in FROM {1}({0}).",
                 path, GuessReader(prefix)),
             {"The readers are read_csv, read_json, read_parquet and read_xlsx, and read_text or "
              "read_blob for a whole file."})
      .error();
}

}  // namespace penstock::engine
