#include "columnar/batch.h"

namespace penstock {

size_t Batch::GetByteSize() const {
  size_t bytes = 0;
  for (const Field& field : fields) bytes += field.column.GetByteSize();
  return bytes;
}

Batch Batch::CloneEmpty() const {
  Batch copy;
  for (const Field& field : fields) {
    copy.fields.push_back({field.name, Column(field.column.type()), field.formatter});
  }
  return copy;
}

void Batch::Clear() {
  for (Field& field : fields) field.column.Truncate(0);
}

}  // namespace penstock
