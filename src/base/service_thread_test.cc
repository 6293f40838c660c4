#include "base/service_thread.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

TEST(ServiceThread, RestartsItsLoopAfterAnException) {
  int run_count = 0;
  StartServiceThread("A test's loop", [&](const std::stop_token& /*stop*/) {
    if (++run_count == 1) throw std::bad_alloc();
  }).join();
  EXPECT_EQ(run_count, 2);
}

}  // namespace
}  // namespace penstock
