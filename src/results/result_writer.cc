#include "results/result_writer.h"

#include <fcntl.h>

#include "base/confined_directory.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// These limits apply to uncompressed batch bytes.
constexpr size_t kMaxBufferedBytes = 1 << 20;
constexpr size_t kMaxQueueBytes = 8 << 20;
constexpr size_t kFlushBytes = 16 << 20;
constexpr size_t kMaxPartBytes = 1 << 30;

}  // namespace

ResultWriter::ResultWriter(ParquetIo& parquet, Fd directory, Context context,
                           std::function<Result<>(int64_t)> check_size)
    : parquet_(parquet),
      directory_(std::move(directory)),
      context_(std::move(context)),
      check_size_(std::move(check_size)) {}

ResultWriter::~ResultWriter() {
  const MutexLock lock(mutex_);
  status_ = MakeError(code::kCancelled, "The result writer was destroyed before it finished.");
  state_changed_.notify_all();
}

// Uses the descriptor's path, because DuckDB interprets `*`, `[` and `=` in a directory name.
fs::path ResultWriter::GetFilePath(const std::string& name) const {
  return GetDescriptorPath(directory_.get()) / name;
}

Result<int64_t> ResultWriter::GetBytesOnDisk() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    struct stat status{};
    if (fstatat(directory_.get(), GetPartFileName(i).c_str(), &status, 0) != 0) {
      return MakeErrnoError("Cannot store the result: cannot stat a Parquet part file");
    }
    bytes += status.st_size;
  }
  return bytes;
}

Result<> ResultWriter::Write(Batch& batch) {
  TRY(context_.CheckActive());
  row_count_ += static_cast<int64_t>(batch.row_count());
  if (!is_streaming_ && buffer_.byte_count() + batch.GetByteSize() <= kMaxBufferedBytes)
    return buffer_.Write(batch);
  context_.ReportProgress({.completed_count = static_cast<uint64_t>(row_count_), .unit = "rows"});
  if (!std::exchange(is_streaming_, true)) {
    for (Batch& buffered_batch : buffer_.batches()) TRY(Enqueue(buffered_batch));
    thread_ = std::jthread([this] {
      Result<> status;
      try {
        status = WriteParts();
      } catch (const std::exception& error) {
        status = MakeError(code::kInternal, Format("Cannot store the result: {}", error.what()));
      }
      const MutexLock lock(mutex_);
      status_ = std::move(status);
      state_changed_.notify_all();
    });
  }
  return Enqueue(batch);
}

Result<> ResultWriter::Enqueue(Batch& batch) {
  MutexLock lock(mutex_);
  state_changed_.wait(
      lock.native(), [&]() REQUIRES(mutex_) { return queued_bytes_ < kMaxQueueBytes || !status_; });
  TRY(status_);
  const bool can_reuse_spare =
      spare_batch_ && GetColumnTypes(*spare_batch_) == GetColumnTypes(batch);
  queued_bytes_ += batch.GetByteSize();
  SwapRows(batch,
           queue_.emplace_back(can_reuse_spare ? *std::move(spare_batch_) : batch.CloneEmpty()));
  spare_batch_.reset();
  state_changed_.notify_all();
  return {};
}

Result<bool> ResultWriter::DequeueBatch() {
  if (current_batch_) {
    current_batch_->Clear();
  }
  {
    MutexLock lock(mutex_);
    spare_batch_ = std::exchange(current_batch_, std::nullopt);
    state_changed_.wait(lock.native(), [&]() REQUIRES(mutex_) {
      return !queue_.empty() || is_input_finished_ || !status_;
    });
    TRY(status_);
    if (queue_.empty()) return false;
    current_batch_ = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= current_batch_->GetByteSize();
    state_changed_.notify_all();
  }
  TRY(schema_builder_.AddBatch(*current_batch_));
  encoding_.Update(*current_batch_);
  return true;
}

Result<> ResultWriter::WriteParts() {
  TRY(DequeueBatch());
  while (current_batch_) TRY(WritePart());
  return {};
}

// Writes batches starting at `current_batch_`, and leaves the next part's first batch in it.
Result<> ResultWriter::WritePart() {
  const Part& part = parts_.emplace_back(encoding_, current_batch_->CloneEmpty());
  bool is_first_batch = true;
  size_t bytes = 0;
  size_t flushed_bytes = 0;
  const BatchSource next_batch = [&]() -> Result<const Batch*> {
    if (!std::exchange(is_first_batch, false)) {
      if (!TRY(DequeueBatch()) || encoding_ != part.encoding || bytes >= kMaxPartBytes)
        return nullptr;
      if (bytes - flushed_bytes >= kFlushBytes) {
        flushed_bytes = bytes;
        TRY(StartWriteback());
      }
    }
    bytes += current_batch_->GetByteSize();
    return &*current_batch_;
  };
  return parquet_.Write(GetFilePath(GetPartFileName(parts_.size() - 1)), schema_builder_.names(),
                        part.encoding, next_batch);
}

// Starts asynchronous writeback of the current part, which shortens the final sync.
Result<> ResultWriter::StartWriteback() {
  const Fd file = TRY(OpenFile(GetFilePath(GetPartFileName(parts_.size() - 1)), O_RDONLY));
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return check_size_(TRY(GetBytesOnDisk()));
}

Result<bool> ResultWriter::RewritePart(size_t index) {
  Part& part = parts_[index];
  const fs::path file = GetFilePath(GetPartFileName(index));
  const auto read_batch = TRY(parquet_.Read(
      Format("SELECT {} FROM read_parquet({})",
             part.encoding.BuildProjection(schema_builder_.names(), part.encoding.types),
             QuoteByDoubling(file.native(), '\'')),
      part.schema.CloneEmpty()));
  Batch converted;
  bool is_converted = true;
  const BatchSource next_batch = [&]() -> Result<const Batch*> {
    TRY(context_.CheckActive());
    Batch* batch = TRY(read_batch());
    if (batch == nullptr) return nullptr;
    converted = batch->CloneEmpty();
    SwapRows(*batch, converted);
    is_converted = schema_builder_.UnifyBatch(converted);
    return is_converted ? &converted : nullptr;
  };
  const fs::path temp_path = GetFilePath("rewritten");
  TRY(parquet_.Write(temp_path, schema_builder_.names(), encoding_, next_batch));
  if (!is_converted) return false;
  if (rename(temp_path.c_str(), file.c_str()) != 0)
    return MakeErrnoError("Cannot store the result: cannot rename a rewritten Parquet part file");
  part.encoding = encoding_;
  for (size_t i = 0; i < encoding_.types.size(); ++i) {
    part.schema.fields[i].column = Column(encoding_.types[i]);
  }
  return true;
}

Result<WrittenResult> ResultWriter::FinishStreaming() {
  {
    const MutexLock lock(mutex_);
    is_input_finished_ = true;
    state_changed_.notify_all();
  }
  thread_.join();
  if (const MutexLock lock(mutex_); !status_) return std::unexpected(status_.error());
  for (size_t index = 0; index < parts_.size();) {
    encoding_.types = schema_builder_.types();
    const ParquetEncoding& part_encoding = parts_[index].encoding;
    const bool is_current = part_encoding.types == encoding_.types &&
                            part_encoding.has_wide_integers == encoding_.has_wide_integers;
    index = is_current || TRY(RewritePart(index)) ? index + 1 : 0;
  }
  return BuildWrittenResult(TRY(schema_builder_.FinalizeSchema()), encoding_);
}

Result<WrittenResult> ResultWriter::FinishBuffered() {
  ResultSchema schema = TRY(buffer_.FinalizeSchema());
  for (const Batch& batch : buffer_.batches()) encoding_.Update(batch);
  size_t index = 0;
  const BatchSource next_batch = [&]() -> Result<const Batch*> {
    return index < buffer_.batches().size() ? &buffer_.batches()[index++] : nullptr;
  };
  parts_.emplace_back();
  TRY(parquet_.Write(GetFilePath(GetPartFileName(0)), schema.names, encoding_, next_batch));
  return BuildWrittenResult(std::move(schema), encoding_);
}

Result<WrittenResult> ResultWriter::BuildWrittenResult(ResultSchema schema,
                                                       const ParquetEncoding& encoding) const {
  std::string projection = encoding.BuildProjection(schema.names, schema.types);
  const int64_t bytes = TRY(GetBytesOnDisk());
  return WrittenResult{.schema = std::move(schema),
                       .row_count = row_count_,
                       .size_bytes = bytes,
                       .part_count = static_cast<int64_t>(parts_.size()),
                       .projection = std::move(projection)};
}

Result<WrittenResult> ResultWriter::Finish() {
  return is_streaming_ ? FinishStreaming() : FinishBuffered();
}

Result<> ResultWriter::ReadBack(const WrittenResult& written_result,
                                const std::function<bool(const Batch&)>& consume) {
  if (is_streaming_)
    return ReadResult(parquet_, directory_, written_result.projection, written_result.part_count,
                      consume);
  for (const Batch& batch : buffer_.batches()) {
    if (!consume(batch)) break;
  }
  return {};
}

Result<> ReadResult(ParquetIo& parquet, const Fd& directory, std::string_view projection,
                    size_t part_count, const std::function<bool(const Batch&)>& consume) {
  const auto read_batch = TRY(
      parquet.Read(BuildPartsQuery(projection, GetDescriptorPath(directory.get()), part_count)));
  while (const Batch* batch = TRY(read_batch())) {
    if (!consume(*batch)) break;
  }
  return {};
}

}  // namespace penstock
