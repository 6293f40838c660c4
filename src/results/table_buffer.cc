#include "results/table_buffer.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {

Result<> TableBuffer::Write(Batch& batch) {
  TRY(schema_builder_.AddBatch(batch));
  row_count_ += batch.row_count();
  byte_count_ += batch.GetByteSize();
  if (byte_count_ > max_bytes_) {
    return MakeError(
        code::kLimitExceeded,
        Format("The rows exceed the in-memory limit of {}.", FormatByteSize(max_bytes_)),
        {"Select fewer rows or columns, or store them with `connection query`."});
  }
  SwapRows(batch, batches_.emplace_back(batch.CloneEmpty()));
  return {};
}

Result<ResultSchema> TableBuffer::FinalizeSchema() {
  while (!std::ranges::all_of(batches_,
                              [&](Batch& batch) { return schema_builder_.UnifyBatch(batch); })) {
  }
  ResultSchema schema = TRY(schema_builder_.FinalizeSchema());
  for (Batch& batch : batches_) {
    for (size_t i = 0; i < batch.fields.size(); ++i) {
      batch.fields[i].name = schema.names[i];
      if (!WidenField(batch.fields[i], schema.types[i])) {
        return MakeError(
            code::kQueryFailed,
            Format("The source sent a malformed value in column \"{}\".", schema.names[i]));
      }
    }
  }
  return schema;
}

}  // namespace penstock
