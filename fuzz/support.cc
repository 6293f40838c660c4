#include "support.h"

#include <sys/socket.h>

#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "columnar/json_encoder.h"

namespace penstock::fuzz {

std::string_view FuzzInput::ConsumeBytes(size_t count) {
  const std::string_view consumed_bytes = remaining_.substr(0, count);
  remaining_.remove_prefix(consumed_bytes.size());
  return consumed_bytes;
}

uint8_t FuzzInput::ConsumeByte() { return empty() ? 0 : ConsumeBytes(1).front(); }

std::string_view FuzzInput::ConsumeUntil(char delimiter) {
  const std::string_view consumed_bytes = ConsumeBytes(remaining_.find(delimiter));
  ConsumeBytes(1);
  return consumed_bytes;
}

void RequireProperty(bool condition, std::string_view property, std::string_view details) {
  if (condition) return;
  std::ignore = WriteAll(STDERR_FILENO, Format("Property violated: {}\n{}\n", property,
                                               EscapeControlCharacters(details)));
  std::abort();
}

void RequireValidBatch(const Batch& batch) {
  for (const Field& field : batch.fields) {
    RequireProperty(field.column.size() == batch.row_count(), "all columns have the same length");
    for (size_t row = 0; row < batch.row_count(); ++row) {
      std::string json;
      AppendJsonValue(field.column, row, json);
      RequireProperty(ParseJson(json).has_value(), "a value is encoded as valid JSON", json);
      std::string cell;
      AppendCellText(field.column, row, cell);
    }
  }
}

Fd CreateSocketWithData(std::string_view bytes) {
  int fds[2];
  RequireProperty(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0, "socketpair succeeds");
  const Fd writer(fds[1]);
  RequireProperty(WriteAll(writer.get(), bytes).has_value(), "the input is written to the socket");
  return Fd(fds[0]);
}

}  // namespace penstock::fuzz

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const char* data,
                                                                     size_t size) {
  penstock::fuzz::RunFuzzTarget(penstock::fuzz::FuzzInput({data, size}));
  return 0;
}
