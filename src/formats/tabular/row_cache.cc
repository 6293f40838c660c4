#include "formats/tabular/row_cache.h"

#include <zstd.h>

#include <cstring>

namespace penstock::tabular {
namespace {

constexpr size_t kBlockBytes = 256 << 10;
// Many cells may refer to one long shared string, which is faster to look up again than to copy.
constexpr size_t kMaxCompressionRatio = 32;

template <class T>
void AppendScalar(T value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T ConsumeScalar(std::string_view& bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

}  // namespace

void RowCache::AddRow(const Row& row) {
  if (is_disabled_) return;
  AppendScalar(row.line, open_block_);
  AppendScalar<uint32_t>(row.cells.size(), open_block_);
  for (const Cell& cell : row.cells) {
    AppendScalar(cell.kind, open_block_);
    if (cell.kind == CellKind::kEmpty) continue;
    if (open_block_.size() + cell.text.size() > max_bytes_) return DisableCache();
    AppendScalar<uint32_t>(cell.text.size(), open_block_);
    open_block_ += cell.text;
  }
  if (open_block_.size() >= kBlockBytes) CloseBlock();
}

bool RowCache::Finish() {
  if (!open_block_.empty()) CloseBlock();
  open_block_.shrink_to_fit();
  return !is_disabled_;
}

void RowCache::CloseBlock() {
  std::string compressed(ZSTD_compressBound(open_block_.size()), '\0');
  const size_t size = ZSTD_compress(compressed.data(), compressed.size(), open_block_.data(),
                                    open_block_.size(), 1);
  if (ZSTD_isError(size) != 0) return DisableCache();
  blocks_.push_back(compressed.substr(0, size));
  bytes_ += size;
  uncompressed_bytes_ += open_block_.size();
  open_block_.clear();
  if (bytes_ > max_bytes_ || uncompressed_bytes_ / kMaxCompressionRatio > max_bytes_)
    DisableCache();
}

void RowCache::DisableCache() {
  is_disabled_ = true;
  bytes_ = 0;
  blocks_.clear();
  open_block_.clear();
}

ReadRowFunction RowCache::CreateReader() const {
  return [next_block = blocks_.begin(), end = blocks_.end(), block = std::vector<char>(),
          remaining_bytes = std::string_view()](Row& row) mutable -> Result<bool> {
    if (remaining_bytes.empty()) {
      if (next_block == end) return false;
      const std::string& compressed = *next_block++;
      block.resize(ZSTD_getFrameContentSize(compressed.data(), compressed.size()));
      if (ZSTD_decompress(block.data(), block.size(), compressed.data(), compressed.size()) !=
          block.size()) {
        return MakeError(code::kLimitExceeded, "The query ran out of memory.");
      }
      remaining_bytes = {block.data(), block.size()};
    }
    row.line = ConsumeScalar<int64_t>(remaining_bytes);
    row.cells.resize(ConsumeScalar<uint32_t>(remaining_bytes));
    for (Cell& cell : row.cells) {
      cell.kind = ConsumeScalar<CellKind>(remaining_bytes);
      const size_t size =
          cell.kind == CellKind::kEmpty ? 0 : ConsumeScalar<uint32_t>(remaining_bytes);
      cell.text = remaining_bytes.substr(0, size);
      remaining_bytes.remove_prefix(size);
    }
    return true;
  };
}

}  // namespace penstock::tabular
