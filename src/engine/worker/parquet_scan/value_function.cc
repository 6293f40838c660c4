#include <list>
#include <thread>

#include "base/format.h"
#include "base/mutex.h"
#include "duckdb_adapter/chunks.h"
#include "duckdb_adapter/scalar_function.h"
#include "engine/worker/parquet_scan/functions.h"
#include "engine/worker/parquet_scan/scan_context.h"
#include "engine/worker/readers/reader_context.h"
#include "formats/parquet/leaf_cursor.h"
#include "formats/parquet/unify.h"

namespace penstock::engine {
namespace {

enum Argument : size_t { kPath, kLeafIndex, kRowIndex };

struct OpenLeaf {
  std::string path;
  parquet_files::Leaf leaf;
  parquet_files::LeafCursor cursor;
};

// The state of one call in a plan. DuckDB's threads each scan one row group at a time, in order, so
// it keeps a cursor for each row group that is being scanned. Thread-safe.
class ValueCall {
 public:
  ValueCall(std::shared_ptr<ScanContext> context, std::shared_ptr<ReaderContext> reader_context)
      : context_(std::move(context)), reader_context_(std::move(reader_context)) {}
  // A copy represents a separate call, so it does not share the cursors.
  ValueCall(const ValueCall& other) : ValueCall(other.context_, other.reader_context_) {}

  ReaderContext& reader_context() const { return *reader_context_; }

  Result<> FillValues(duckdb_data_chunk input, duckdb_vector output) {
    std::unique_ptr<OpenLeaf> open_leaf;
    std::vector<int64_t> position(duckdb_data_chunk_get_column_count(input) - kRowIndex);
    TRY(duck::MapRowsToText(input, output, [&](size_t row, std::string& text) -> Result<bool> {
      const auto path = duck::ToStringView(duck::GetArgument<duckdb_string_t>(input, kPath, row));
      const auto leaf_index = duck::GetArgument<uint64_t>(input, kLeafIndex, row);
      for (size_t i = 0; i < position.size(); ++i) {
        position[i] = duck::GetArgument<int64_t>(input, kRowIndex + i, row);
      }
      if (!open_leaf || open_leaf->path != path || open_leaf->leaf.index != leaf_index) {
        ReleaseLeaf(std::move(open_leaf));
        open_leaf = TRY(AcquireLeaf(path, leaf_index, position[0]));
      }
      const auto value = TRY(open_leaf->cursor.GetValue(position));
      if (value) AppendValueText(open_leaf->leaf, *value, text);
      return value.has_value();
    }));
    ReleaseLeaf(std::move(open_leaf));
    return {};
  }

 private:
  Result<std::unique_ptr<OpenLeaf>> AcquireLeaf(std::string_view path, size_t leaf_index,
                                                int64_t row) {
    {
      const MutexLock lock(mutex_);
      const auto entry = std::ranges::find_if(idle_leaves_, [&](const auto& idle_leaf) {
        return idle_leaf->path == path && idle_leaf->leaf.index == leaf_index &&
               idle_leaf->cursor.CanAdvanceTo(row);
      });
      if (entry != idle_leaves_.end()) {
        std::unique_ptr<OpenLeaf> open_leaf = std::move(*entry);
        idle_leaves_.erase(entry);
        return open_leaf;
      }
    }
    if (const auto file = FindFile(path)) {
      const auto& leaves = file->schema().leaves;
      const auto leaf = std::ranges::find(leaves, leaf_index, &parquet_files::Leaf::index);
      if (leaf != leaves.end()) {
        parquet_files::LeafCursor cursor(TRY(file->OpenLeaf(leaf_index)));
        return std::make_unique<OpenLeaf>(std::string(path), *leaf, std::move(cursor));
      }
    }
    return MakeError(code::kInvalidInput,
                     Format("This statement does not scan leaf {} of {}.", leaf_index, path));
  }

  std::shared_ptr<parquet_files::InspectedFile> FindFile(std::string_view path) const {
    const MutexLock lock(context_->mutex);
    const auto entry = context_->files_by_path.find(fs::path(path).lexically_normal());
    return entry == context_->files_by_path.end() ? nullptr : entry->second;
  }

  void ReleaseLeaf(std::unique_ptr<OpenLeaf> open_leaf) {
    static const size_t kMaxIdleLeaves = 2 * std::thread::hardware_concurrency();
    if (!open_leaf || open_leaf->cursor.IsAtEndOfFile()) return;
    const MutexLock lock(mutex_);
    idle_leaves_.push_front(std::move(open_leaf));
    if (idle_leaves_.size() > kMaxIdleLeaves) idle_leaves_.pop_back();
  }

  std::shared_ptr<ScanContext> context_;
  std::shared_ptr<ReaderContext> reader_context_;
  Mutex mutex_;
  std::list<std::unique_ptr<OpenLeaf>> idle_leaves_
      GUARDED_BY(mutex_);  // The most recently used is first.
};

void BindCall(duckdb_bind_info call) {
  duckdb_scalar_function_set_bind_data(
      call, new ValueCall(ScanContext::GetCurrent(), ReaderContext::GetCurrent()),
      duck::DeleteObject<ValueCall>);
  duckdb_scalar_function_set_bind_data_copy(
      call, [](void* data) -> void* { return new ValueCall(*static_cast<ValueCall*>(data)); });
}

void ReadValues(duckdb_function_info call, duckdb_data_chunk input, duckdb_vector output) {
  auto& state = *static_cast<ValueCall*>(duckdb_scalar_function_get_bind_data(call));
  if (const auto fill_result = state.FillValues(input, output); !fill_result) {
    duckdb_scalar_function_set_error(
        call, state.reader_context().RecordError(fill_result.error()).c_str());
  }
}

}  // namespace

Result<> RegisterParquetValueFunction(duckdb_connection connection) {
  const auto function = duck::CreateTextFunction(parquet_files::kValueFunction, ReadValues);
  const duck::LogicalType bigint = duck::ToLogicalType({TypeId::kInt64});
  duckdb_scalar_function_add_parameter(function.get(), bigint.get());
  duckdb_scalar_function_add_parameter(function.get(), bigint.get());
  duckdb_scalar_function_set_varargs(function.get(), bigint.get());
  duckdb_scalar_function_set_bind(function.get(), BindCall);
  // The function can return NULL for non-NULL arguments.
  duckdb_scalar_function_set_special_handling(function.get());
  return duck::RegisterFunction(connection, function);
}

}  // namespace penstock::engine
