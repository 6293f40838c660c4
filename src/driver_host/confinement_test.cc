#include "driver_host/confinement.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/process.h"
#include "base/random.h"

namespace penstock::driver_host {
namespace {

class Confinement : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(WritePrivateFile(path, "content")); }
  void TearDown() override { fs::remove(path); }

  // Exits with the errno of `operation` in a confined process, or with 0 if it succeeded.
  static void RunConfined(const std::function<int64_t()>& operation) {
    const Pipe liveness = CreatePipe().value();
    // The write end needs a copy, in case its number is the one that dup2 replaces.
    if (fcntl(liveness.write.get(), F_DUPFD, kLivenessPipeDescriptor + 1) < 0 ||
        dup2(liveness.read.get(), kLivenessPipeDescriptor) < 0 ||
        !ConfineProcess({.memory_bytes = uint64_t{1} << 30, .temporary_bytes = 1 << 20})) {
      _exit(255);
    }
    _exit(operation() < 0 ? errno : 0);
  }

  const fs::path path = fs::temp_directory_path() / ("penstock-" + GenerateRandomHex(8));
};

TEST_F(Confinement, DeniesFilesSocketsProcessesAndSignals) {
  const rlimit limit{};
  const std::map<std::string, std::function<int64_t()>> operations = {
      {"read a file", [&] { return open(path.c_str(), O_RDONLY); }},
      {"truncate a file", [&] { return truncate(path.c_str(), 0); }},
      {"remove a file", [&] { return unlink(path.c_str()); }},
      {"change a mode", [&] { return chmod(path.c_str(), 0666); }},
      {"create a TCP socket", [] { return socket(AF_INET, SOCK_STREAM, 0); }},
      {"create a Unix socket", [] { return socket(AF_UNIX, SOCK_STREAM, 0); }},
      {"fork", [] { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }},
      {"run a program", [] { return execl("/bin/true", "true", nullptr); }},
      {"send a signal", [] { return kill(getpid(), 0); }},
      {"change a limit", [&] { return setrlimit(RLIMIT_CORE, &limit); }},
      {"close the liveness pipe", [] { return close(kLivenessPipeDescriptor); }},
      {"clear O_ASYNC", [] { return fcntl(kLivenessPipeDescriptor, F_SETFL, 0); }},
  };
  for (const auto& [description, operation] : operations) {
    EXPECT_EXIT(RunConfined(operation), testing::ExitedWithCode(EPERM), "") << description;
  }
  EXPECT_EQ(ReadFile(path), "content");
}

TEST_F(Confinement, AllowsMetadata) {
  struct stat status{};
  EXPECT_EXIT(RunConfined([&] { return stat(path.c_str(), &status); }), testing::ExitedWithCode(0),
              "");
}

}  // namespace
}  // namespace penstock::driver_host
