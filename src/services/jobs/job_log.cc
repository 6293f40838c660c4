#include "services/jobs/job_log.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {

Result<> JobLog::Append(std::string_view bytes) {
  tail_ += bytes;
  if (tail_.size() > kLastOutputBytes) tail_.erase(0, tail_.size() - kLastOutputBytes);
  total_bytes_ += bytes.size();
  return total_bytes_ <= kMaxLogBytes ? WriteAll(fd_, bytes) : Result<>();
}

std::string JobLog::Finish(const Result<int>& status) {
  if (total_bytes_ > kMaxLogBytes) {
    std::ignore =
        WriteAll(fd_, Format("\n[truncated from {}]\n{}", FormatByteSize(total_bytes_), tail_));
  }
  if (!status) {
    const std::string failure_text = Format("\n[{} {}]\n", status.error().message,
                                            JoinStrings(status.error().next_actions, " "));
    std::ignore = WriteAll(fd_, failure_text);
    tail_ += failure_text;
  }
  return tail_;
}

}  // namespace penstock
