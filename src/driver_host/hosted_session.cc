#include "driver_host/hosted_session.h"

#include "driver_host/session_codec.h"

namespace penstock::driver_host {
namespace {

// Enforces the parts of the `DatabaseSession` query contract that `Wire` does not validate: each
// batch has fields, and the row count stays within `row_limit`.
class ValidatingSink final : public BatchSink {
 public:
  ValidatingSink(BatchSink& sink, uint64_t row_limit) : sink_(sink), remaining_rows_(row_limit) {}

  Result<> Write(Batch& batch) override {
    if (batch.fields.empty() || batch.row_count() > remaining_rows_)
      return MakeMalformedReplyError();
    remaining_rows_ -= batch.row_count();
    has_batch_ = true;
    return sink_.Write(batch);
  }

  bool has_batch() const { return has_batch_; }

 private:
  BatchSink& sink_;
  uint64_t remaining_rows_;
  bool has_batch_ = false;
};

class HostedSession final : public DatabaseSession {
 public:
  HostedSession(WorkerProcess worker, std::function<bool()> is_current)
      : worker_(std::move(worker)), is_current_(std::move(is_current)) {}

  Result<> Open(const StringMap& settings, const Context& context) {
    TRY(CallMethod("open", settings, context));
    return {};
  }

  bool IsReusable() override { return is_trusted_ && worker_.IsUsable() && is_current_(); }

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    return TrackValidity(CallMethod("test", {}, context).and_then(DecodeTestResult));
  }

  // `QueryOutcome::fields` is not transferred: a worker could overwrite any envelope member with
  // it.
  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    ValidatingSink validating_sink(sink, request.row_limit.value_or(UINT64_MAX));
    auto warnings = CallMethod("query", EncodeQueryRequest(request), context, &validating_sink)
                        .and_then(DecodeStrings);
    if (warnings && !validating_sink.has_batch()) warnings = MakeMalformedReplyError();
    return QueryOutcome{.warnings = TRY(TrackValidity(std::move(warnings)))};
  }

  Result<std::vector<std::string>> ListDatabases(const Context& context) override {
    return TrackValidity(CallMethod("databases", {}, context).and_then(DecodeStrings));
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    return TrackValidity(
        CallMethod("tables", EncodeTableFilter(filter), context).and_then(DecodeTables));
  }

 private:
  Result<Json> CallMethod(std::string_view method, Json argument, const Context& context,
                          BatchSink* sink = nullptr) {
    return worker_.Call(Json::array({method, std::move(argument)}), sink, context);
  }

  // Marks the session as not reusable if `result` is a `driver_failed` error.
  template <class T>
  Result<T> TrackValidity(Result<T> result) {
    if (!result && result.error().code == kDriverFailed) is_trusted_ = false;
    return result;
  }

  WorkerProcess worker_;
  const std::function<bool()> is_current_;
  bool is_trusted_ = true;
};

}  // namespace

Result<std::unique_ptr<DatabaseSession>> OpenHostedSession(WorkerSpec spec,
                                                           const StringMap& settings,
                                                           std::function<bool()> is_current,
                                                           const Context& context) {
  WorkerProcess worker = TRY(WorkerProcess::Start(std::move(spec)));
  auto session = std::make_unique<HostedSession>(std::move(worker), std::move(is_current));
  TRY(session->Open(settings, context));
  return session;
}

}  // namespace penstock::driver_host
