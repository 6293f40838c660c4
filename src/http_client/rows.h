#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "columnar/batch.h"
#include "http_client/json_page.h"

namespace penstock::http_client {

// Converts `wire_text` from a service's encoding to the text that `AppendParsed` accepts, and
// appends it to `out`. Returns false if `wire_text` is malformed.
using ValueDecoder = bool (*)(std::string_view wire_text, std::string& out);

bool DecodeBase64Value(std::string_view wire_text, std::string& out);

// A column type and the encoding of its values in a service's response.
struct WireType {
  static WireType MakeScalar(Type type, ValueDecoder decoder = nullptr) {
    return {std::move(type), decoder};
  }
  static WireType MakeScalar(TypeId id, ValueDecoder decoder = nullptr) { return {{id}, decoder}; }
  static WireType MakeList(WireType element);             // A JSON array.
  static WireType MakeMap(WireType key, WireType value);  // A JSON object.
  static WireType MakeStruct(std::vector<std::string> names,
                             std::vector<WireType> members);  // Encoded like a row.

  Type type;  // `type.children` is empty; see `children`.
  ValueDecoder decoder = nullptr;
  std::optional<Type> wider_type;  // Tried before text if a value does not fit in `type`.
  std::vector<WireType> children;
};

enum class RowLayout {
  kArrays,   // [1, "a"]
  kWrapped,  // {"f": [{"v": 1}, {"v": "a"}]}, which BigQuery uses
};

// Converts the rows of a response to batches. If a value at any depth does not fit its type
// exactly, that part of the column is widened to `wider_type` and then to text.
class RowWriter {
 public:
  RowWriter(std::string_view service, RowLayout layout, BatchSink& sink,
            std::optional<uint64_t> row_limit, const Context& context)
      : service_(service), layout_(layout), sink_(sink), row_limit_(row_limit), context_(context) {}

  void AddColumn(std::string name, WireType wire_type);
  bool has_columns() const { return !wire_types_.empty(); }

  // Appends the elements of the array `rows`, up to the row limit.
  Result<> AddRows(const Node& rows);

  // For rows that are not JSON: append one value to each column, then call `EndRow`. A value that
  // fits the column's current type may be appended to `GetColumn(index)`; pass any other to
  // `AddCell`.
  Column& GetColumn(size_t index) { return batch_.fields[index].column; }
  Result<> AddCell(const Node& cell, size_t index);
  Result<> EndRow();

  uint64_t row_count() const { return row_count_; }
  bool is_full() const { return row_limit_ && row_count_ >= *row_limit_; }

  // Flushes the remaining rows and returns the warnings. Fails if `expected_row_count` is set and
  // differs from the row count, unless the row limit was reached.
  Result<std::vector<std::string>> Finish(
      std::optional<uint64_t> expected_row_count = std::nullopt);

 private:
  enum class AppendStatus { kOk, kTooNarrow, kMalformed };

  AppendStatus AppendValue(const Node& value, WireType& wire_type, Column& column);
  AppendStatus AppendLeaf(const Node& value, WireType& wire_type, Column& column);
  AppendStatus AppendMap(const Node& value, WireType& wire_type, Column& column);
  const Node& GetRowCells(const Node& row) const;
  const Node& GetCellValue(const Node& member) const;
  Result<> Flush();

  std::string_view service_;
  RowLayout layout_;
  BatchSink& sink_;
  std::optional<uint64_t> row_limit_;
  const Context& context_;

  std::vector<WireType> wire_types_;
  Batch batch_;
  uint64_t row_count_ = 0;
  bool has_flushed_ = false;
  WireType* too_narrow_type_ = nullptr;
  std::string scratch_;
  std::vector<std::string> warnings_;
};

// Collects a small result as strings, for queries on a service's catalog. NULL becomes "".
class TextRows final : public BatchSink {
 public:
  Result<> Write(Batch& batch) override;

  // Returns the cell of `row` in the column `name` (case-insensitive), or "" if there is none.
  const std::string& GetCell(const std::vector<std::string>& row, std::string_view name) const;

  std::vector<std::string> GetColumnCells(std::string_view name) const;

  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;
};

}  // namespace penstock::http_client
