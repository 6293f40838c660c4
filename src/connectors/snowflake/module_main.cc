#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "connectors/snowflake/arrow_stream.h"

namespace penstock::connectors::snowflake {
namespace {

using Encoding = ArrowArrayView::Encoding;

// An array with no children or elements has no buffer that bounds its length, so it is unsupported.
Encoding GetEncoding(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return Encoding::kBoolean;
    case arrow::Type::INT8:
    case arrow::Type::INT16:
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DATE32:
    case arrow::Type::DECIMAL128:
      return Encoding::kInteger;
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return Encoding::kFloat;
    case arrow::Type::STRING:
      return Encoding::kString;
    case arrow::Type::BINARY:
      return Encoding::kBinary;
    case arrow::Type::LIST:
      return Encoding::kList;
    case arrow::Type::MAP:
      return Encoding::kMap;
    case arrow::Type::FIXED_SIZE_LIST:
      return static_cast<const arrow::FixedSizeListType&>(type).list_size() > 0
                 ? Encoding::kFixedSizeList
                 : Encoding::kUnsupported;
    case arrow::Type::STRUCT:
      return type.num_fields() > 0 ? Encoding::kStruct : Encoding::kUnsupported;
    default:
      return Encoding::kUnsupported;
  }
}

// `data.offset` is not applied, since it is 0 in every array that is read from a stream.
ArrowArrayView CreateView(const arrow::Field& field, const arrow::ArrayData& data) {
  const arrow::DataType& type = *field.type();
  ArrowArrayView view{
      .encoding = GetEncoding(type), .name = field.name(), .arrow_type = type.ToString()};
  if (view.encoding == Encoding::kUnsupported) return view;
  if (const auto& metadata = field.metadata()) {
    view.logical_type = metadata->Get("logicalType").ValueOr("");
    view.scale = metadata->Get("scale").ValueOr("");
  }
  if (data.GetNullCount() > 0) view.validity = data.GetValues<char>(0);
  switch (view.encoding) {
    case Encoding::kBoolean:
    case Encoding::kInteger:
    case Encoding::kFloat:
      view.width = type.byte_width();
      view.values = data.GetValues<char>(1);
      break;
    case Encoding::kString:
    case Encoding::kBinary:
      view.values = data.GetValues<char>(2);
      [[fallthrough]];
    case Encoding::kList:
    case Encoding::kMap:
      view.offsets = data.GetValues<char>(1);
      break;
    case Encoding::kFixedSizeList:
      view.width = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      break;
    default:
      break;
  }
  for (int index = 0; index < type.num_fields(); ++index) {
    view.children.push_back(CreateView(*type.field(index), *data.child_data[index]));
  }
  return view;
}

arrow::Status ReadStream(std::string_view stream, size_t max_bytes, const RecordBatchVisitor& visit,
                         Result<>& outcome) {
  arrow::CappedMemoryPool pool(arrow::system_memory_pool(), static_cast<int64_t>(max_bytes));
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = &pool;
  options.use_threads = false;
  options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
  arrow::io::BufferReader input(std::make_shared<arrow::Buffer>(stream));
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        arrow::ipc::RecordBatchStreamReader::Open(&input, options));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
    if (!batch) return arrow::Status::OK();
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    std::vector<ArrowArrayView> columns;
    columns.reserve(batch->num_columns());
    for (int index = 0; index < batch->num_columns(); ++index) {
      columns.push_back(CreateView(*batch->schema()->field(index), *batch->column_data(index)));
    }
    Result<bool> should_continue = visit(columns, batch->num_rows());
    if (!should_continue) outcome = std::unexpected(should_continue.error());
    if (!should_continue.value_or(false)) return arrow::Status::OK();
  }
}

}  // namespace
}  // namespace penstock::connectors::snowflake

void PenstockReadArrowStream(std::string_view stream, size_t max_bytes,
                             const penstock::connectors::snowflake::RecordBatchVisitor& visit,
                             penstock::Result<>& outcome, std::string& parse_error) {
  try {
    const arrow::Status status =
        penstock::connectors::snowflake::ReadStream(stream, max_bytes, visit, outcome);
    if (!status.ok()) parse_error = status.ToStringWithoutContextLines();
  } catch (const std::exception& error) {
    parse_error = error.what();
  }
}
