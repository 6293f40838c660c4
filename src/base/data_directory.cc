#include "base/data_directory.h"

#include "base/format.h"
#include "base/process.h"
#include "base/text.h"

namespace penstock {

std::string_view GetVersion() {
  return
#include "base/version.inc"
      ;
}

Result<DataDirectory> DataDirectory::Locate() {
  fs::path root;
  if (const auto configured_home = GetEnvironmentVariable("PENSTOCK_HOME")) {
    root = *configured_home;
  } else if (const auto xdg_data_home = GetEnvironmentVariable("XDG_DATA_HOME")) {
    root = fs::path(*xdg_data_home) / "penstock";
  } else if (const auto user_home = GetEnvironmentVariable("HOME")) {
    root = fs::path(*user_home) / ".local/share/penstock";
  } else {
    return MakeError(code::kInvalidSettings, "Neither PENSTOCK_HOME nor HOME is set.",
                     {"Set PENSTOCK_HOME to the directory where Penstock stores its state."});
  }
  std::error_code error;
  root = fs::weakly_canonical(fs::absolute(root, error), error);
  if (error)
    return MakeError(code::kIoFailed,
                     "Cannot resolve the path of Penstock's home: " + error.message());
  return DataDirectory{.root = root.has_filename() ? root : root.parent_path()};
}

fs::path GetInstallDirectory() {
  static const fs::path kInstallDirectory = [] {
    std::error_code ignored_error;  // A wrong path makes the next spawn fail.
    const fs::path directory = fs::read_symlink("/proc/self/exe", ignored_error).parent_path();
    return directory.filename() == "bin" ? directory.parent_path()
                                         : directory.parent_path().parent_path();
  }();
  return kInstallDirectory;
}

fs::path GetDaemonPath() { return GetInstallDirectory() / "libexec/penstock/penstockd"; }

void LogMessage(std::string_view message) {
  std::ignore = WriteAll(STDERR_FILENO, Format("{} {}\n", FormatIsoTime(GetUnixMillis()),
                                               EscapeControlCharacters(message)));
}

}  // namespace penstock
