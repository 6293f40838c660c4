#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/context.h"
#include "base/mutex.h"
#include "results/parquet.h"
#include "results/table_buffer.h"

namespace penstock {

// A result whose files are complete.
struct WrittenResult {
  ResultSchema schema;
  int64_t row_count = 0;
  int64_t size_bytes = 0;
  int64_t part_count = 0;
  std::string projection;
};

// Writes one result into a directory as ordered Parquet parts.
//
// A small result is buffered in memory and written by `Finish`. A larger one is written by a
// background thread while the source fetches more rows. When a column widens, a new part begins,
// and `Finish` rewrites the earlier parts so that all have the same types.
class ResultWriter final : public BatchSink {
 public:
  // `check_size` is called periodically, from any thread, with the total file size. An error from
  // it aborts the write.
  ResultWriter(ParquetIo& parquet, Fd directory, Context context,
               std::function<Result<>(int64_t bytes)> check_size);
  ~ResultWriter() override;

  Result<> Write(Batch& batch) override;
  // Must be called after the last `Write`. Does not sync the files.
  Result<WrittenResult> Finish();

  // Passes the rows, in their final types, to `consume` until it returns false. Requires `Finish`.
  Result<> ReadBack(const WrittenResult& written_result,
                    const std::function<bool(const Batch&)>& consume);

 private:
  struct Part {
    ParquetEncoding encoding;
    Batch schema;  // An empty batch with the part's fields and formatters.
  };

  fs::path GetFilePath(const std::string& name) const;
  Result<int64_t> GetBytesOnDisk() const;
  Result<WrittenResult> FinishBuffered();
  Result<WrittenResult> FinishStreaming();
  Result<WrittenResult> BuildWrittenResult(ResultSchema schema,
                                           const ParquetEncoding& encoding) const;

  Result<> Enqueue(Batch& batch);
  // Recycles `current_batch_` and waits for the next batch. Returns false at the end of the input.
  Result<bool> DequeueBatch();
  Result<> WriteParts();
  Result<> WritePart();
  Result<> StartWriteback();
  // Returns false if the part's values widened the result's types further.
  Result<bool> RewritePart(size_t index);

  ParquetIo& parquet_;
  Fd directory_;
  Context context_;
  std::function<Result<>(int64_t)> check_size_;
  int64_t row_count_ = 0;
  TableBuffer buffer_;
  bool is_streaming_ = false;

  // Only `thread_` accesses these fields while it runs.
  ResultSchemaBuilder schema_builder_;
  ParquetEncoding encoding_;
  std::optional<Batch> current_batch_;
  std::vector<Part> parts_;

  Mutex mutex_;
  std::condition_variable state_changed_;
  std::deque<Batch> queue_ GUARDED_BY(mutex_);
  size_t queued_bytes_ GUARDED_BY(mutex_) = 0;
  std::optional<Batch> spare_batch_ GUARDED_BY(mutex_);
  bool is_input_finished_ GUARDED_BY(mutex_) = false;
  Result<> status_ GUARDED_BY(mutex_);  // An error stops both the producer and `thread_`.
  std::jthread thread_;
};

// Passes the rows of the result in `directory` to `consume` until it returns false.
Result<> ReadResult(ParquetIo& parquet, const Fd& directory, std::string_view projection,
                    size_t part_count, const std::function<bool(const Batch&)>& consume);

}  // namespace penstock
