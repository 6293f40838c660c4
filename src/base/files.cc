#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"

namespace penstock {

Result<Fd> OpenFile(const fs::path& path, int flags, mode_t mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return MakeErrnoError("Cannot open " + path.string());
  return fd;
}

Result<std::string> ReadAll(int fd, size_t max_bytes, std::string_view description) {
  std::string bytes;
  char chunk[65536];
  while (true) {
    const ssize_t byte_count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
    if (byte_count < 0) return MakeErrnoError(Format("Cannot read {}", description));
    if (byte_count == 0) return bytes;
    bytes.append(chunk, byte_count);
    if (bytes.size() > max_bytes) {
      return MakeError(code::kLimitExceeded, Format("{} is larger than the limit of {}.",
                                                    description, FormatByteSize(max_bytes)));
    }
  }
}

Result<std::string> ReadFile(const fs::path& path, size_t max_bytes) {
  const Fd fd = TRY(OpenFile(path, O_RDONLY));
  return ReadAll(fd.get(), max_bytes, path.string());
}

Result<> WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t byte_count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (byte_count < 0) return MakeErrnoError("Cannot write");
    bytes.remove_prefix(byte_count);
  }
  return {};
}

Result<Fd> CreateMemoryFile(std::string_view bytes) {
  Fd file(memfd_create("penstock", MFD_CLOEXEC));
  if (!file) return MakeErrnoError("Cannot create a memfd");
  TRY(WriteAll(file.get(), bytes));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<> WritePrivateFile(const fs::path& path, std::string_view bytes) {
  const fs::path temporary_path = path.string() + "." + GenerateRandomHex(4) + ".tmp";
  const ScopeExit remove_temporary_file([&] { unlink(temporary_path.c_str()); });
  const Fd fd = TRY(OpenFile(temporary_path, O_WRONLY | O_CREAT | O_EXCL));
  TRY(WriteAll(fd.get(), bytes));
  if (fsync(fd.get()) != 0 || rename(temporary_path.c_str(), path.c_str()) != 0) {
    return MakeErrnoError("Cannot write " + path.string());
  }
  return SyncPath(path.parent_path());
}

Result<> CreatePrivateDirectory(const fs::path& path) {
  std::error_code ignored_error;  // mkdir reports a missing parent.
  fs::create_directories(path.parent_path(), ignored_error);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return MakeErrnoError("Cannot create " + path.string());
  }
  return {};
}

Result<> SyncPath(const fs::path& path) {
  const Fd fd = TRY(OpenFile(path, O_RDONLY));
  if (fsync(fd.get()) != 0) return MakeErrnoError("Cannot flush " + path.string());
  return {};
}

bool IsPathWithin(const fs::path& path, const fs::path& directory) {
  const fs::path relative_path =
      path.lexically_normal().lexically_relative(directory.lexically_normal());
  return !relative_path.empty() && *relative_path.begin() != "..";
}

}  // namespace penstock
