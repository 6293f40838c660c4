#include "driver_host/session_worker.h"

#include "base/format.h"
#include "base/text.h"
#include "connector_api/row_limit.h"
#include "driver_host/session_codec.h"

namespace penstock::driver_host {
namespace {

constexpr size_t kLargeRowBytes = kMaxLimitedRowBytes;

// The broker needs several times a row's size to store it, so all large rows of a result share one
// byte budget. A batch with a large row is buffered until the next batch arrives, so that
// consecutive large rows fail before any of them is sent.
class LargeRowLimiter final : public BatchSink {
 public:
  explicit LargeRowLimiter(BatchSink& sink) : sink_(sink) {}

  Result<> Write(Batch& batch) override {
    // A lower bound on the size of the last row: the preceding rows total less than two full
    // batches.
    const size_t bytes =
        batch.GetByteSize() - std::min(batch.GetByteSize(), 2 * Batch::kTargetBytes);
    if (bytes <= kLargeRowBytes) return Flush().and_then([&] { return sink_.Write(batch); });
    large_row_bytes_ += bytes;
    if (large_row_bytes_ > kMaxRowBytes) {
      return MakeError(code::kLimitExceeded,
                       Format("The rows that are larger than {} exceed their combined limit of {}.",
                              FormatByteSize(kLargeRowBytes), FormatByteSize(kMaxRowBytes)),
                       {"Select those rows one query at a time, or a part of each value."});
    }
    TRY(Flush());
    pending_batch_ = std::exchange(batch, batch.CloneEmpty());
    return {};
  }

  Result<> Flush() {
    auto batch = std::exchange(pending_batch_, std::nullopt);
    return batch ? sink_.Write(*batch) : Result<>();
  }

 private:
  BatchSink& sink_;
  std::optional<Batch> pending_batch_;
  size_t large_row_bytes_ = 0;
};

class SessionServer {
 public:
  explicit SessionServer(SessionOpener open) : open_(open) {}

  // `request` is [method, argument].
  Result<Json> HandleRequest(const Json& request, BatchSink& sink) {
    const std::string method = request[0];
    const bool follows_open = std::exchange(is_just_opened_, method == "open");
    if (is_just_opened_) settings_ = request[1].get<StringMap>();
    if (!follows_open) CloseUnlessReusable();
    if (!session_) session_ = TRY(open_(settings_));
    if (is_just_opened_) return Json();
    auto result = CallMethod(method, request[1], sink);
    CloseUnlessReusable();
    return result;
  }

 private:
  void CloseUnlessReusable() {
    if (session_ && !session_->IsReusable()) session_.reset();
  }

  Result<Json> CallMethod(std::string_view method, const Json& argument, BatchSink& sink) {
    if (method == "query") {
      LargeRowLimiter limiter(sink);
      const QueryOutcome outcome = TRY(session_->Query(DecodeQueryRequest(argument), limiter, {}));
      TRY(limiter.Flush());
      return Json(outcome.warnings);
    }
    if (method == "tables")
      return session_->ListTables(DecodeTableFilter(argument), {}).transform(EncodeTables);
    if (method == "databases") return Json(TRY(session_->ListDatabases({})));
    return session_->TestConnection({}).transform(EncodeTestResult);
  }

  const SessionOpener open_;
  StringMap settings_;
  std::unique_ptr<DatabaseSession> session_;
  bool is_just_opened_ = false;
};

}  // namespace

void RunSessionWorker(std::span<char*> arguments, std::span<const ValueFormatter> printers,
                      SessionOpener open) {
  SessionServer server(open);
  RunWorker(arguments, printers, std::bind_front(&SessionServer::HandleRequest, &server));
}

}  // namespace penstock::driver_host
