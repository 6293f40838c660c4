#include "base/background_worker.h"

#include <gtest/gtest.h>

#include <semaphore>

namespace penstock {
namespace {

TEST(BackgroundWorker, RunsAgainAfterAnException) {
  std::counting_semaphore<> started(0);
  int run_count = 0;
  {
    BackgroundWorker worker([&] {
      ++run_count;
      started.release();
      throw std::runtime_error("expected by the test");
    });
    worker.RequestRun();
    started.acquire();
    worker.RequestRun();
  }
  EXPECT_EQ(run_count, 2);
}

}  // namespace
}  // namespace penstock
