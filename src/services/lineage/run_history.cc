#include "services/lineage/run_history.h"

#include <cmath>
#include <ranges>

#include "base/context.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMaxStoredMessageBytes = 4096;
constexpr size_t kMaxListedTextBytes = 500;

api::RunInfo MakeRunInfo(const Run& run, size_t max_text_bytes) {
  api::RunInfo info{.run_id = run.id,
                    .started_at = FormatIsoTime(run.started_at),
                    .duration_ms = std::round(run.duration_ms * 10) / 10,
                    .user = run.user,
                    .transport = run.transport,
                    .operation = run.operation,
                    .connection = run.connection,
                    .outcome = run.outcome,
                    .query_file = run.query_file,
                    .params = GetMember(run.arguments, "params"),
                    .relation_name = run.relation_name,
                    .text = std::string(TruncateUtf8(run.text, max_text_bytes)),
                    .text_truncated = !run.text_digest.empty() || run.text.size() > max_text_bytes};
  if (run.outcome == "ok") {
    info.row_count = run.row_count;
  } else {
    info.message = run.message;
  }
  return info;
}

}  // namespace

// The timestamp prefix sorts ids by start time, so inserts append to each index.
std::string GenerateRunId() { return Format("{:011x}{}", GetUnixMillis(), GenerateRandomHex(4)); }

Run BeginRun(const Principal& caller, std::string run_id, std::string_view operation,
             std::string_view connection) {
  return {.id = std::move(run_id),
          .workspace_id = caller.workspace->id,
          .started_at = GetUnixMillis(),
          .user = caller.GetActor().name,
          .transport = caller.transport,
          .operation = std::string(operation),
          .connection = std::string(connection)};
}

void RecordRun(Catalog& catalog, Run run, const Error* failure) {
  run.duration_ms = static_cast<double>(GetUnixMillis() - run.started_at);
  if (failure != nullptr) {
    run.outcome = failure->code;
    run.message = TruncateUtf8(failure->message, kMaxStoredMessageBytes);
  }
  catalog.DeferWrite([&catalog, run = std::move(run)] { return AddRun(catalog, run); });
}

Result<Run> RequireRun(Catalog& catalog, const Workspace& workspace, std::string_view run_id) {
  auto run = TRY(FindRun(catalog, run_id));
  if (run && run->workspace_id == workspace.id) return *std::move(run);
  return MakeError(code::kNotFound, Format("There is no run {}.", TruncateUtf8(run_id, 100)),
                   {"`connection runs` lists them; add --relation R for one relation's."});
}

std::vector<api::ResultColumn> ListRunColumns(const Run& run) {
  std::vector<api::ResultColumn> columns;
  columns.reserve(run.columns.size());
  for (const Json& column : run.columns) {
    columns.push_back({GetString(column, "name"), GetString(column, "type")});
  }
  return columns;
}

api::RunDetails DescribeRun(const Run& run) {
  return {
      .info = MakeRunInfo(run, SIZE_MAX), .columns = ListRunColumns(run), .warnings = run.warnings};
}

Result<api::RunPage> ListRunPage(Catalog& catalog, const Workspace& workspace,
                                 const api::RunsRequest& request) {
  // The extra run shows whether there is another page.
  const RunFilter filter{.workspace_id = workspace.id,
                         .connection = request.connection,
                         .relation_name = request.relation,
                         .outcome = request.failed ? "failed" : "",
                         .before_id = request.before,
                         .limit = static_cast<int64_t>(request.limit) + 1};
  const std::vector<Run> runs = TRY(FindRuns(catalog, filter));
  api::RunPage page{.truncated = runs.size() > request.limit};
  for (const Run& run : runs | std::views::take(request.limit)) {
    page.runs.push_back(MakeRunInfo(run, kMaxListedTextBytes));
  }
  page.count = page.runs.size();
  if (page.truncated) {
    page.next_actions = {Format("Add --before {} for more.", page.runs.back().run_id)};
  }
  return page;
}

}  // namespace penstock
