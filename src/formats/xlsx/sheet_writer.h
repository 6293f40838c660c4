#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/context.h"
#include "columnar/batch.h"

namespace penstock::xlsx {

// Writes a workbook of one sheet. A value that a spreadsheet would change is written as text, and
// no text becomes a formula.
class SheetWriter final : public BatchSink {
 public:
  // `scratch_fd` is an empty temporary file for the sheet's XML. It must outlive the writer.
  explicit SheetWriter(int scratch_fd) : scratch_fd_(scratch_fd) {}

  Result<> Write(Batch& batch) override;
  // Writes the workbook archive to the empty file `fd`. Returns warnings.
  Result<std::vector<std::string>> Finish(std::string_view sheet_name, int fd,
                                          const Context& context);

 private:
  Result<> WriteHeader(const Batch& batch);
  Result<> AppendCell(const Field& field, size_t row);
  Result<> AppendText(std::string_view text, int style);
  Result<> Flush();

  int scratch_fd_;
  std::string xml_;
  std::string text_;
  std::vector<std::string> column_letters_;
  std::set<std::string> columns_with_text_;
  int64_t row_count_ = 0;
  uint64_t byte_count_ = 0;
};

std::unexpected<Error> MakeRowLimitError();

}  // namespace penstock::xlsx
