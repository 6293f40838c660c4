#include "connectors/pg/parallel_scan.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/child_context.h"
#include "base/exception_boundary.h"
#include "base/format.h"
#include "base/mutex.h"
#include "columnar/convert.h"
#include "connectors/pg/dialect.h"

namespace penstock::connectors::pg {
namespace {

using sql::Token;
using TransactionMode = Connection::TransactionMode;

constexpr int64_t kRangePages = 1024;
constexpr size_t kMaxBufferedBytes = 16 << 20;  // For each reader that waits for preceding ranges.
constexpr unsigned kMaxReaders = 4;

// Matches a heap table of at least 32 MiB whose main fork has all of its rows and most of its
// bytes. Reading `ctid` requires the SELECT privilege on the entire table.
constexpr const char* kSizeProbeQuery = R"(
SELECT c.oid, pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int
FROM pg_catalog.pg_class c
WHERE c.oid = pg_catalog.to_regclass($1) AND c.relkind = 'r' AND c.relam = 2
  AND NOT c.relhassubclass AND NOT c.relrowsecurity
  AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
  AND pg_catalog.pg_relation_size(c.oid)
      >= greatest(33554432, pg_catalog.pg_relation_size(c.reltoastrelid)))";

bool IsName(const Token& token) {
  return token.kind == sql::TokenKind::kWord || token.kind == sql::TokenKind::kQuotedName;
}

std::string BuildRangeQuery(const TableScan& scan, int64_t range_index, bool is_last) {
  std::string text = Format("{} WHERE ctid >= '({},0)'::tid", scan.text, range_index * kRangePages);
  return is_last ? text
                 : text + Format(" AND ctid < '({},0)'::tid", (range_index + 1) * kRangePages);
}

// NOWAIT is required: waiting behind another lock request would deadlock with the planning session.
void QueueLock(const TableScan& scan, Connection& connection) {
  connection.QueueStatement(Format("LOCK TABLE {} IN ACCESS SHARE MODE NOWAIT", scan.table));
}

// Returns true if the plan is a single node of `node_type`, with no filter and no child plans.
bool IsSingleNodePlan(const Reply& explain_reply, std::string_view node_type) {
  const Json plans = ParseJson(explain_reply.GetString(0, 0)).value_or(Json());
  if (!plans.is_array() || plans.empty()) return false;
  const Json& plan = GetMember(plans[0], "Plan");
  return GetString(plan, "Node Type") == node_type && !plan.contains("Plans") &&
         !plan.contains("Filter");
}

// Assigns ranges to readers, and writes their batches to the sink in range order. Thread-safe.
class RangeMerger {
 public:
  RangeMerger(int64_t range_count, BatchSink& sink, const Context& context)
      : range_count_(range_count), sink_(sink), child_context_(context) {}

  // The context ends with the caller's context, at the first error, or when all ranges are written.
  const Context& GetContext() const { return child_context_.context(); }
  void Stop() { child_context_.Stop(); }
  bool IsLastRange(int64_t range_index) const { return range_index == range_count_ - 1; }

  std::optional<int64_t> ClaimRange() {
    const MutexLock lock(mutex_);
    return claimed_count_ < range_count_ ? std::optional(claimed_count_++) : std::nullopt;
  }
  bool IsNextToWrite(int64_t range_index) {
    const MutexLock lock(mutex_);
    return next_write_index_ == range_index;
  }
  Result<> WaitForPrecedingRanges(int64_t range_index) {
    MutexLock lock(mutex_);
    if (changed_.wait_until(lock.native(), GetContext().stop_token, GetContext().deadline,
                            [&]() REQUIRES(mutex_) { return next_write_index_ == range_index; })) {
      return {};
    }
    return GetContext().CheckActive();
  }
  void CompleteRange(const std::vector<std::string>& warnings) {
    const MutexLock lock(mutex_);
    for (const std::string& warning : warnings) {
      if (!ContainsString(warnings_, warning)) warnings_.push_back(warning);
    }
    ++next_write_index_;
    changed_.notify_all();
  }
  void Abort(Error error) {
    if (const MutexLock lock(mutex_); !failure_) failure_ = std::move(error);
    Stop();
  }

  // Only the reader of the next range to write may call this. A column that any reader has widened
  // to text stays text in later batches.
  Result<> Write(Batch& batch) {
    types_.resize(batch.fields.size());
    for (size_t i = 0; i < types_.size(); ++i) {
      Field& field = batch.fields[i];
      const bool needs_widening =
          types_[i] == TypeId::kBlob ||
          (types_[i] == TypeId::kText && field.column.type().id != TypeId::kBlob);
      if (needs_widening) WidenField(field, {types_[i]});
      types_[i] = field.column.type().id;
    }
    return sink_.Write(batch);
  }

  // Call only after every reader has finished.
  Result<std::vector<std::string>> GetResult() {
    const MutexLock lock(mutex_);
    if (failure_) return std::unexpected(*failure_);
    return warnings_;
  }

 private:
  const int64_t range_count_;
  BatchSink& sink_;
  ChildContext child_context_;
  std::vector<TypeId> types_;
  Mutex mutex_;
  std::condition_variable_any changed_;
  int64_t claimed_count_ GUARDED_BY(mutex_) = 0;
  int64_t next_write_index_ GUARDED_BY(mutex_) = 0;
  std::vector<std::string> warnings_ GUARDED_BY(mutex_);
  std::optional<Error> failure_ GUARDED_BY(mutex_);
};

// Buffers one range's batches until the preceding ranges are written.
class RangeSink : public BatchSink {
 public:
  RangeSink(RangeMerger& merger, int64_t range_index)
      : merger_(merger), range_index_(range_index) {}

  Result<> Write(Batch& batch) override {
    bytes_ += batch.GetByteSize();
    Batch empty = batch.CloneEmpty();
    buffered_batches_.push_back(std::exchange(batch, std::move(empty)));
    if (bytes_ < kMaxBufferedBytes && !merger_.IsNextToWrite(range_index_)) return {};
    return Flush();
  }

  Result<> Flush() {
    TRY(merger_.WaitForPrecedingRanges(range_index_));
    for (Batch& batch : buffered_batches_) TRY(merger_.Write(batch));
    buffered_batches_.clear();
    bytes_ = 0;
    return {};
  }

 private:
  RangeMerger& merger_;
  int64_t range_index_;
  std::vector<Batch> buffered_batches_;
  size_t bytes_ = 0;
};

Result<> ReadRanges(const ParallelScanPlan& plan, const TypeCatalog& types, bool is_binary,
                    Connection& connection, RangeMerger& merger) {
  RowReader reader(plan.columns, types, is_binary);
  while (const auto range_index = merger.ClaimRange()) {
    RangeSink sink(merger, *range_index);
    connection.QueueTaggedStatement(
        BuildRangeQuery(plan.scan, *range_index, merger.IsLastRange(*range_index)), {}, is_binary);
    TRY(connection.SubmitPipeline(TransactionMode::kKeepOpen, merger.GetContext(),
                                  reader.GetChunkRowCount()));
    TRY(reader.AddAllRows(connection, "", sink, merger.GetContext()));
    TRY(reader.Flush(sink));
    TRY(sink.Flush());
    merger.CompleteRange(reader.GetWarnings());
  }
  return {};
}

// Imports the plan's snapshot on `connection`, and returns true if it resolves the same table.
Result<bool> JoinSnapshot(const ParallelScanPlan& plan, Connection& connection,
                          const Context& context) {
  TRY(connection.BeginTransaction(context, Connection::Isolation::kTransaction));
  connection.QueueStatement("SET TRANSACTION SNAPSHOT " +
                            sql::QuoteString(plan.snapshot, kDialect));
  QueueLock(plan.scan, connection);
  plan.scan.QueueSizeProbe(connection);
  return TRY(connection.FetchLastReply(TransactionMode::kKeepOpen, context)).GetInteger(0, 0) ==
         plan.table_oid;
}

}  // namespace

std::optional<TableScan> TableScan::Parse(const sql::Statement& statement) {
  auto tokens = sql::Lex(statement.text, kDialect).value_or(std::vector<Token>());
  std::erase_if(tokens, [](const Token& token) { return token.Is(";"); });
  if (tokens.size() < 2 || !statement.values.empty()) return std::nullopt;
  const auto get_text = [&](size_t first, size_t end) {
    return std::string(tokens[first].text.begin(), tokens[end - 1].text.end());
  };
  const bool is_table_command = tokens[0].Is("table");
  size_t index = 1;
  for (; !is_table_command && index < tokens.size() && !tokens[index - 1].Is("from"); ++index) {
    const Token& token = tokens[index];
    const bool is_allowed = IsName(token) || token.Is(",") || token.Is(".") || token.Is("*");
    if (!is_allowed || token.Is("distinct") || !tokens[0].Is("select")) return std::nullopt;
  }
  const size_t table = index;
  if (index >= tokens.size() || !IsName(tokens[index]) || tokens[index].Is("only"))
    return std::nullopt;
  for (++index; index + 1 < tokens.size() && tokens[index].Is(".") && IsName(tokens[index + 1]);)
    index += 2;
  const size_t table_end = index;
  if (index + 2 == tokens.size() && tokens[index].Is("as")) ++index;
  if (index + 1 == tokens.size() && IsName(tokens[index])) ++index;
  if (index != tokens.size()) return std::nullopt;
  return TableScan{is_table_command ? "SELECT * FROM " + get_text(1, index) : get_text(0, index),
                   get_text(table, table_end)};
}

void TableScan::QueueSizeProbe(Connection& connection) const {
  const sql::Value name = {sql::Value::Kind::kText, table};
  connection.QueueStatement(kSizeProbeQuery, {&name, 1});
}

Result<std::optional<ParallelScanPlan>> ParallelScanPlan::Create(const TableScan& scan,
                                                                 Connection& connection,
                                                                 const Context& context) {
  // The lock comes before the snapshot, which would otherwise see a table that was truncated and
  // loaded in between as empty.
  TRY(connection.BeginTransaction(context, Connection::Isolation::kTransaction));
  QueueLock(scan, connection);
  connection.QueueDescribe({scan.text});
  scan.QueueSizeProbe(connection);
  connection.QueueStatement("EXPLAIN (FORMAT JSON) " + BuildRangeQuery(scan, 0, false));
  connection.QueueStatement("SELECT pg_catalog.pg_export_snapshot()");
  TRY(connection.SubmitPipeline(TransactionMode::kKeepOpen, context));
  TRY(connection.ReadReply(context));
  TRY(connection.ReadReply(context));
  const Reply describe_reply = TRY(connection.ReadReply(context));
  const Reply table = TRY(connection.ReadReply(context));
  const Reply explain_reply = TRY(connection.ReadReply(context));
  const Reply snapshot = TRY(connection.ReadReply(context));
  if (table.GetRowCount() != 1 || !IsSingleNodePlan(explain_reply, "Tid Range Scan"))
    return std::nullopt;
  // Only stored columns are identical in every session: `t.f` could be a function call.
  for (int i = 0; i < describe_reply.GetColumnCount(); ++i) {
    if (PQftable(describe_reply.get(), i) != table.GetInteger(0, 0)) return std::nullopt;
  }
  return ParallelScanPlan{scan, GetColumns(describe_reply), table.GetInteger(0, 0),
                          table.GetInteger(0, 1), snapshot.GetString(0, 0)};
}

Result<std::vector<std::string>> RunParallelScan(
    const ParallelScanPlan& plan, const TypeCatalog& types, bool is_binary, Connection& connection,
    const SpareConnectionRunner& run_on_spare_connection, BatchSink& sink, const Context& context) {
  const int64_t range_count = std::max<int64_t>(plan.page_count / kRangePages, 1);
  RangeMerger merger(range_count, sink, context);
  const auto read_ranges = [&](Connection& reader) {
    if (auto result = ReadRanges(plan, types, is_binary, reader, merger); !result) {
      merger.Abort(std::move(result).error());
    }
  };
  // After an exception a claimed range may never complete, so every reader stops.
  std::atomic<bool> has_exception = false;
  const auto run_guarded = [&](const std::function<void()>& work) {
    if (RunCatchingExceptions("A parallel PostgreSQL read", work)) return;
    has_exception = true;
    merger.Stop();
  };
  // A session that cannot import the snapshot claims no range, so the other sessions read them all.
  const std::function<void()> read_on_spare = [&] {
    run_on_spare_connection([&](Connection& spare) {
      spare.CopyRunOptions(connection);
      if (JoinSnapshot(plan, spare, merger.GetContext()).value_or(false)) read_ranges(spare);
      spare.EndTransaction();
    });
  };
  run_guarded([&] {
    std::vector<std::jthread> threads;
    const ScopeExit stop([&] { merger.Stop(); });
    for (unsigned i = 1; i < std::clamp(std::thread::hardware_concurrency(), 2U, kMaxReaders);
         ++i) {
      threads.emplace_back([&] { run_guarded(read_on_spare); });
    }
    read_ranges(connection);
    if (auto result = merger.WaitForPrecedingRanges(range_count); !result)
      merger.Abort(std::move(result).error());
    // Behind a pooler, a spare connection may still be waiting for this server session.
    connection.EndTransaction();
  });
  if (has_exception) {
    return MakeError(code::kInternal,
                     "A parallel scan thread threw an exception; the broker's log has the cause.",
                     {"Run the query again."});
  }
  return merger.GetResult();
}

}  // namespace penstock::connectors::pg
