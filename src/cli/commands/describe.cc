#include "api/discovery/describe.h"

#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::describe {
namespace {

std::string RenderDescription(const api::DescribeResponse& response) {
  const api::SchemaSnapshot& snapshot = response.snapshot;
  std::string text;
  if (snapshot.table) {
    text =
        FormatDetails(api::Encode(*snapshot.table), {"table", "kind", "row_estimate", "comment"}) +
        "\n" +
        FormatTable(api::Encode(snapshot.table->columns),
                    {"name", "type", "nullable", "primary_key", "references", "comment"});
  } else if (response.counts) {
    text = FormatCount(response.counts->table_count, "table") + ", " +
           FormatCount(response.counts->column_count, "column") + ".";
  } else if (snapshot.tables) {
    text = FormatTable(api::Encode(*snapshot.tables), {"name", "kind", "row_estimate", "comment"});
  } else if (snapshot.databases) {
    for (const std::string& database : *snapshot.databases) text += FormatCell(database) + "\n";
  }
  return text + "\nSaved to " + FormatCell(response.artifact_path);
}

}  // namespace

std::vector<Command> Declare() { return {DeriveCommand(api::kDescribe, RenderDescription)}; }

}  // namespace penstock::commands::describe
