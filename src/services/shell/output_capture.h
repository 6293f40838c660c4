#pragma once

#include "base/confined_directory.h"
#include "catalog/workspaces.h"

namespace penstock {

struct CapturedOutput {
  std::string text;
  std::string spill_path;  // The file with the complete output if `text` is truncated, else empty.
};

// Captures stdout or stderr. Keeps the first bytes in memory, and spills long output to a file.
class OutputCapture {
 public:
  OutputCapture(const Workspace& workspace, std::string stream_name)
      : workspace_(workspace), stream_name_(std::move(stream_name)) {}

  Result<> Append(std::string_view bytes);

  // Call once, after the last Append.
  Result<CapturedOutput> Finish();

 private:
  bool IsShort() const;
  bool IsJsonDocument() const;
  Result<> OpenSpillFile();

  const Workspace& workspace_;
  std::string stream_name_;
  std::string head_;
  uint64_t total_bytes_ = 0;
  std::string file_name_;
  std::optional<StagedFile> file_;
};

}  // namespace penstock
