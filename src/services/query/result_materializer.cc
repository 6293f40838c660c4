#include "services/query/result_materializer.h"

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "columnar/json_encoder.h"
#include "services/lineage/lineage_graph.h"
#include "services/lineage/run_fingerprint.h"
#include "services/lineage/run_history.h"

namespace penstock {
namespace {

constexpr std::chrono::seconds kDefaultTimeout(600);

// Converts a duration such as "90", "90s", "15m", "1.5h" or "7d" to seconds.
Result<double> ParseMaxAge(const Json& value) {
  std::string text = value.is_string() ? value.get<std::string>() : SerializeJson(value);
  const size_t unit_index =
      text.empty() ? std::string::npos : std::string_view("smhd").find(text.back());
  if (unit_index != std::string::npos) text.pop_back();
  const auto count = ParseNumber<double>(text);
  if (!count || !(*count >= 0)) {
    return MakeError(code::kUsage,
                     Format("--max-age must be a duration, such as 90s, 15m, 1h or 7d, not {}.",
                            TruncateUtf8(SerializeJson(value), 40)));
  }
  return *count *
         (unit_index == std::string::npos ? 1 : std::array{1, 60, 3600, 86400}[unit_index]);
}

EncodedRows FinishEncoding(RecordEncoder&& encoder) {
  const size_t row_count = encoder.row_count();
  const bool is_byte_limit_reached = encoder.is_byte_limit_reached();
  return {std::move(encoder).Finish(), row_count, is_byte_limit_reached};
}

// Returns the arguments that `refresh` passes to repeat the run.
Json BuildRunArguments(const ResultProvenance& provenance, const api::ResultOptions& options) {
  Json arguments = provenance.arguments;
  if (!options.relation_name.empty()) arguments["as"] = options.relation_name;
  if (options.timeout) arguments["timeout"] = api::Encode(*options.timeout);
  return arguments;
}

}  // namespace

void ResultProvenance::SetConnection(const Connection& source) {
  connection = source.name;
  connection_id = source.id;
  source_version = FormatSourceVersion(source.id, source.revision);
}

// The state of one `MaterializeResult` call.
struct ResultMaterializer::Job {
  using BatchConsumer = std::function<bool(const Batch&)>;

  // Sets `preview` and `all_rows` in `result`. `read_rows` passes the batches to a consumer.
  Result<> EncodeRows(std::span<const std::string> column_names,
                      const std::function<Result<>(const BatchConsumer&)>& read_rows,
                      MaterializedResult& result) const {
    RecordEncoder preview(column_names, preview_limits.max_rows, preview_limits.max_bytes);
    std::optional<RecordEncoder> all_rows;
    if (includes_all_rows) all_rows.emplace(column_names, SIZE_MAX, kMaxInlineResultBytes);
    if (preview_limits.max_rows > 0 || all_rows) {
      TRY(read_rows([&](const Batch& batch) {
        const bool preview_needs_more = preview.Add(batch);
        return (all_rows && all_rows->Add(batch)) || preview_needs_more;
      }));
    }
    result.preview = FinishEncoding(std::move(preview));
    if (all_rows) result.all_rows = FinishEncoding(*std::move(all_rows));
    return {};
  }

  const Workspace& workspace;
  const ResultProvenance& provenance;
  const PreviewLimits preview_limits;
  const bool includes_all_rows;
  const Context context;
  const Clock::time_point start_time = Clock::now();
  RelationNameSpec name_spec;
  Run run;
};

Result<MaterializedResult> ResultMaterializer::MaterializeResult(
    RequestContext& call, const ResultProvenance& provenance, const api::ResultOptions& options,
    PreviewLimits preview_limits, const RowProducer& produce_rows) const {
  Job job{
      .workspace = call.workspace(),
      .provenance = provenance,
      .preview_limits = preview_limits,
      .includes_all_rows = options.include_results,
      .context = call.context.WithTimeout(options.timeout.value_or(kDefaultTimeout)),
      .run = BeginRun(call.caller, provenance.run_id, provenance.operation, provenance.connection)};
  job.name_spec = TRY(ResolveNameSpec(catalog_, job.workspace.id,
                                      {.connection = provenance.connection,
                                       .stem = provenance.stem,
                                       .explicit_name = options.relation_name,
                                       .connection_id = provenance.connection_id,
                                       .refreshed_relation = options.refreshed_relation},
                                      provenance.query_file, provenance.parameters));
  job.run.query_file = provenance.query_file;
  job.run.text = provenance.text;
  job.run.connection_id = provenance.connection_id;
  job.run.fingerprint =
      ComputeRunFingerprint(job.name_spec.source_key, provenance.source_version, provenance.text);
  job.run.arguments = BuildRunArguments(provenance, options);

  std::optional<MaterializedResult> reused;
  if (!options.max_age.is_null()) {
    reused = TRY(FindReusableResult(job, TRY(ParseMaxAge(options.max_age))));
  }
  auto result = reused ? *std::move(reused) : StoreResult(job, produce_rows);
  if (!result) {
    job.run.lineage = provenance.lineage;
    job.run.relation_name.clear();
    RecordRun(catalog_, std::move(job.run), &result.error());
    return result;
  }
  result->elapsed_seconds = GetElapsedSeconds(job.start_time);
  call.audit.run_id = result->run.id;
  call.audit.row_count = result->run.row_count;
  return result;
}

// A result is reusable if it has the same fingerprint, is young enough, and its inputs are
// unchanged.
Result<std::optional<MaterializedResult>> ResultMaterializer::FindReusableResult(
    const Job& job, double max_age_seconds) const {
  const Workspace& workspace = job.workspace;
  const ResultStore::ReadLease lease = store_.AcquireReadLease(workspace);
  const std::string name = TRY(ChooseRelationName(catalog_, workspace.id, job.name_spec));
  auto relation = TRY(FindRelation(catalog_, workspace.id, name));
  auto run = relation ? TRY(FindRun(catalog_, relation->run_id)) : std::nullopt;
  if (!run || run->fingerprint != job.run.fingerprint) return std::nullopt;
  const double age_seconds = static_cast<double>(GetUnixMillis() - run->started_at) / 1000;
  if (age_seconds < 0 || age_seconds >= max_age_seconds) return std::nullopt;
  LineageGraph graph = TRY(LineageGraph::Open(catalog_, workspace, job.context));
  if (!TRY(graph.FindChangedInputs(*run)).empty()) return std::nullopt;
  if (!fs::exists(workspace.path / GetResultDirectory(run->id))) return std::nullopt;

  MaterializedResult result{
      .run = *std::move(run), .relation = *std::move(relation), .reused_age_seconds = age_seconds};
  std::vector<std::string> column_names;
  for (const api::ResultColumn& column : ListRunColumns(result.run)) {
    column_names.push_back(column.name);
  }
  const auto read_rows = [&](const Job::BatchConsumer& consume) {
    return store_.Read(workspace, result.relation, consume);
  };
  TRY(job.EncodeRows(column_names, read_rows, result));
  TRY(MarkRelationUsed(catalog_, workspace.id, name));
  return result;
}

// Moves `job.run` into the result on success.
Result<MaterializedResult> ResultMaterializer::StoreResult(Job& job,
                                                           const RowProducer& produce_rows) const {
  Run& run = job.run;
  ResultStore::StagedResult staged =
      TRY(store_.Stage(job.workspace, job.name_spec, run.id, job.context));
  QueryOutcome outcome = TRY(produce_rows(staged.writer(), job.context));
  const WrittenResult written = TRY(staged.writer().Finish());
  run.row_count = written.row_count;
  run.columns = written.schema.ToJson();
  run.warnings = std::move(outcome.warnings);
  std::ranges::copy(written.schema.warnings, std::back_inserter(run.warnings));
  run.lineage = job.provenance.lineage;

  MaterializedResult result{.source_fields = std::move(outcome.fields)};
  const auto read_rows = [&](const Job::BatchConsumer& consume) {
    return staged.writer().ReadBack(written, consume);
  };
  TRY(job.EncodeRows(written.schema.names, read_rows, result));
  TRY(job.context.CheckActive());
  run.duration_ms = GetElapsedSeconds(job.start_time) * 1000;
  result.relation = TRY(store_.Publish(job.workspace, job.name_spec, staged, written, run));
  on_publish_(job.workspace);
  result.run = std::move(run);
  return result;
}

}  // namespace penstock
