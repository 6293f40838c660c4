#include "base/process.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

using namespace std::chrono_literals;

// Destroys the `Process` of a shell that has a background child, and returns true if that child
// exits within `timeout`. The child otherwise exits when this function closes its input.
bool DoesGrandchildExit(bool kills_process_group, Clock::duration timeout) {
  const Pipe input = CreatePipe().value();
  Pipe output = CreatePipe().value();
  {
    const Process shell =
        Process::Start({.arguments = {"/bin/sh", "-c", "(echo; read line <&3) & wait"},
                        .descriptors = {{STDOUT_FILENO, output.write.get()}, {3, input.read.get()}},
                        .kills_process_group = kills_process_group})
            .value();
    output.write = Fd();
    char newline = 0;
    EXPECT_EQ(read(output.read.get(), &newline, 1), 1);
  }
  return WaitUntilReady(output.read.get(), POLLIN, Context().WithTimeout(timeout)).has_value();
}

TEST(Process, DestructorKillsTheProcessGroupOnlyOnRequest) {
  EXPECT_TRUE(DoesGrandchildExit(/*kills_process_group=*/true, 10s));
  EXPECT_FALSE(DoesGrandchildExit(/*kills_process_group=*/false, 200ms));
}

}  // namespace
}  // namespace penstock
