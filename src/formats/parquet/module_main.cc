// Reads the physical values of a Parquet leaf through libparquet.

#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/column_scanner.h>
#include <parquet/file_reader.h>

#include "base/format.h"
#include "formats/parquet/leaf_reader.h"

namespace penstock::parquet_files {
namespace {

constexpr int kBatchSize = 4096;
constexpr int64_t kReadBufferSize = 256 << 10;

class LibparquetLeafReader final : public LeafReader {
 public:
  LibparquetLeafReader(std::string path, size_t leaf_index)
      : path_(std::move(path)), leaf_index_(static_cast<int>(leaf_index)) {}

  Result<> OpenFile(Fd file) {
    return CatchExceptions([&] {
      parquet::ReaderProperties properties(arrow::system_memory_pool());
      // An unbuffered stream reads an entire column chunk into memory.
      properties.enable_buffered_stream();
      properties.set_buffer_size(kReadBufferSize);
      PARQUET_ASSIGN_OR_THROW(auto source,
                              arrow::io::ReadableFile::Open(file.get(), properties.memory_pool()));
      file.Release();
      file_ = parquet::ParquetFileReader::Open(source, properties);
      for (int i = 0; i < file_->metadata()->num_row_groups(); ++i) {
        row_group_sizes_.push_back(file_->metadata()->RowGroup(i)->num_rows());
      }
    });
  }

  std::vector<int64_t> GetRowGroupSizes() const override { return row_group_sizes_; }

  Result<> OpenRowGroup(size_t row_group_index) override {
    return CatchExceptions(
        [&] { column_ = file_->RowGroup(static_cast<int>(row_group_index))->Column(leaf_index_); });
  }

  Result<> ReadBatch(LeafBatch& batch) override {
    return CatchExceptions([&] {
      // libparquet does not write the levels of a required or non-repeated leaf, so zero them.
      definition_levels_.assign(kBatchSize, 0);
      batch.repetition_levels.assign(kBatchSize, 0);
      int64_t value_count = 0;
      const int64_t entry_count = parquet::ScanAllValues(
          kBatchSize, definition_levels_.data(), batch.repetition_levels.data(), values_.data(),
          &value_count, column_.get());
      batch.repetition_levels.resize(entry_count);
      batch.has_value.resize(entry_count);
      const int16_t max_level = column_->descr()->max_definition_level();
      for (int64_t i = 0; i < entry_count; ++i) {
        batch.has_value[i] = definition_levels_[i] == max_level;
      }
      if (std::ranges::count(batch.has_value, 1) != value_count) {
        throw parquet::ParquetException("The definition levels do not match the values.");
      }
      BuildValueViews(value_count, batch.values);
    });
  }

 private:
  Result<> CatchExceptions(const auto& operation) const {
    try {
      operation();
      return {};
    } catch (const std::exception& error) {
      return MakeError(code::kInvalidInput, Format("Cannot read {}: {}", path_, error.what()));
    }
  }

  void BuildValueViews(size_t count, std::vector<std::string_view>& views) const {
    const parquet::Type::type type = column_->type();
    const size_t stride = parquet::GetTypeByteSize(type);
    views.resize(count);
    for (size_t i = 0; i < count; ++i) {
      const uint8_t* bytes = values_.data() + i * stride;
      size_t size = stride;
      if (type == parquet::Type::BYTE_ARRAY) {
        const auto* array = reinterpret_cast<const parquet::ByteArray*>(bytes);
        bytes = array->ptr;
        size = array->len;
      } else if (type == parquet::Type::FIXED_LEN_BYTE_ARRAY) {
        bytes = reinterpret_cast<const parquet::FixedLenByteArray*>(bytes)->ptr;
        size = column_->descr()->type_length();
      }
      views[i] = {reinterpret_cast<const char*>(bytes), size};
    }
  }

  std::string path_;
  int leaf_index_;
  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::vector<int64_t> row_group_sizes_;
  std::shared_ptr<parquet::ColumnReader> column_;
  std::vector<int16_t> definition_levels_;
  // ByteArray is the largest of libparquet's value types.
  std::vector<uint8_t> values_ = std::vector<uint8_t>(kBatchSize * sizeof(parquet::ByteArray));
};

}  // namespace
}  // namespace penstock::parquet_files

void PenstockOpenLeafReader(
    penstock::Fd& file, const std::string& path, size_t leaf_index,
    penstock::Result<std::unique_ptr<penstock::parquet_files::LeafReader>>& reader) {
  auto leaf_reader =
      std::make_unique<penstock::parquet_files::LibparquetLeafReader>(path, leaf_index);
  reader = leaf_reader->OpenFile(std::move(file)).transform([&] {
    return std::unique_ptr<penstock::parquet_files::LeafReader>(std::move(leaf_reader));
  });
}
