#include "services/jobs/job_log.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

std::string ReadFromStart(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return ReadAll(file.get(), 2 * JobLog::kMaxLogBytes, "The log").value();
}

TEST(JobLog, KeepsTheStartAndTheEndOfOversizedOutput) {
  const Fd file = CreateMemoryFile("").value();
  JobLog log(file.get());
  ASSERT_TRUE(log.Append("first\n"));
  ASSERT_TRUE(log.Append(std::string(JobLog::kMaxLogBytes, 'x')));
  ASSERT_TRUE(log.Append("last\n"));
  const std::string last_output = log.Finish(0);
  EXPECT_EQ(last_output.size(), JobLog::kLastOutputBytes);
  EXPECT_EQ(last_output.substr(last_output.find_first_not_of('x')), "last\n");
  const std::string text = ReadFromStart(file);
  EXPECT_TRUE(text.starts_with("first\n\n[truncated from "));
  EXPECT_TRUE(text.ends_with("]\n" + last_output));
}

TEST(JobLog, AppendsTheErrorThatEndedTheRun) {
  const Fd file = CreateMemoryFile("").value();
  JobLog log(file.get());
  ASSERT_TRUE(log.Append("output"));
  EXPECT_EQ(log.Finish(MakeError(code::kTimeout, "Timed out.", {"Retry."})),
            "output\n[Timed out. Retry.]\n");
  EXPECT_EQ(ReadFromStart(file), "output\n[Timed out. Retry.]\n");
}

}  // namespace

}  // namespace penstock
