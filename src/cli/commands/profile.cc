#include "api/relations/profile.h"

#include "base/format.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::profile {
namespace {

Json BuildProfileRow(const api::ColumnProfile& column) {
  std::vector<std::string> top_values;
  for (const api::ValueFrequency& entry : column.top_values) {
    top_values.push_back(Format("{} ({})", FormatCell(entry.value), entry.count));
  }
  Json row = {{"name", column.name},
              {"type", column.type},
              {"nulls", column.null_count},
              {"distinct", column.distinct_count},
              {"top", JoinStrings(top_values, ", ")}};
  if (column.range) row.update(api::Encode(*column.range));
  return row;
}

std::string RenderProfile(const api::ProfileResponse& response) {
  Json rows = Json::array();
  for (const api::ColumnProfile& column : response.profile.columns) {
    rows.push_back(BuildProfileRow(column));
  }
  return FormatTable(rows, {"name", "type", "nulls", "distinct", "min", "max", "top"}) +
         Format("\n{}, saved in {}", FormatCount(response.profile.row_count, "row"),
                FormatCell(response.artifact_path));
}

}  // namespace

std::vector<Command> Declare() { return {DeriveCommand(api::kProfile, RenderProfile)}; }

}  // namespace penstock::commands::profile
