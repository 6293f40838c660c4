#include "api/query/query.h"

#include "api/cloud/inventory.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::query {
namespace {

constexpr size_t kMaxInputBytes = 16 << 20;

// Encodes --input-data for the request. For `@path`, the broker opens the workspace file.
Result<> PrepareInputData(Json& arguments) {
  const std::string input = GetString(arguments, "input_data");
  if (input == "-") {
    arguments["input_hex"] = EncodeHex(TRY(ReadAll(STDIN_FILENO, kMaxInputBytes, "--input-data")));
  } else if (input.starts_with('@')) {
    arguments["input_file"] = input.substr(1);
  } else if (ParseJson(SerializeJson(input)) != Json(input)) {
    arguments["input_hex"] = EncodeHex(input);  // JSON serialization would replace invalid UTF-8.
  } else {
    return {};
  }
  arguments.erase("input_data");
  return {};
}

std::string RenderQueryResult(const api::QueryResponse& response) {
  const Json rows =
      ParseJson(response.data ? *response.data : response.preview, LongNumberMode::kKeepRaw)
          .value_or(Json::array());
  std::vector<std::string> column_names;
  for (const api::ResultColumn& column : response.columns) column_names.push_back(column.name);

  const int64_t row_count = response.result.row_count;
  std::string text = FormatTable(rows, column_names) + "\n" + FormatCount(row_count, "row");
  if (std::cmp_less(rows.size(), row_count)) text += Format(" ({} shown)", rows.size());
  text += " in " + FormatCell(response.result.relation_name);
  if (response.age_seconds) {
    text += Format(", reused from {} s ago", FormatCell(*response.age_seconds));
  } else {
    text += Format(", {} s", FormatCell(response.execution_time));
  }
  if (!response.expires.empty()) text += "\nIt expires " + response.expires + ".";
  return text;
}

}  // namespace

std::vector<Command> Declare() {
  Command query = DeriveCommand(api::kQuery, RenderQueryResult);
  query.prepare = PrepareInputData;
  return {query, DeriveCommand(api::kInventory, RenderQueryResult)};
}

}  // namespace penstock::commands::query
