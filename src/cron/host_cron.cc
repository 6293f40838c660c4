#include "cron/host_cron.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>

#include "base/files.h"
#include "base/format.h"
#include "base/process.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr auto kCrontabTimeout = std::chrono::seconds(20);
constexpr size_t kMaxHostCrontabBytes = 16 << 20;

// Quotes `text` for the shell, and escapes %, which cron treats as the end of the command.
std::string QuoteCronArgument(std::string_view text) {
  return ReplaceAll(QuoteShellArgument(text), "%", "\\%");
}

struct CrontabResult {
  int status = 0;
  std::string output;
  std::string error_output;
};

Result<CrontabResult> RunCrontab(const char* argument, std::string_view input,
                                 const Context& context) {
  const Fd stdin_file = TRY(CreateMemoryFile(input));
  const Fd stdout_file = TRY(CreateMemoryFile(""));
  const Fd stderr_file = TRY(CreateMemoryFile(""));
  Process process = TRY(Process::Start(
      {.arguments = {TRY(FindCrontabProgram()), argument},
       .environment = {"PATH=/usr/bin:/bin", "LC_ALL=C"},
       .descriptors = {{0, stdin_file.get()}, {1, stdout_file.get()}, {2, stderr_file.get()}}}));
  const auto read_output = [](const Fd& file) {
    lseek(file.get(), 0, SEEK_SET);
    return ReadAll(file.get(), kMaxHostCrontabBytes, "The host's crontab");
  };
  const int status = TRY(process.Wait(context.WithTimeout(kCrontabTimeout)));
  std::string output = TRY(read_output(stdout_file));
  return CrontabResult{status, std::move(output), read_output(stderr_file).value_or("")};
}

std::unexpected<Error> MakeCrontabError(const CrontabResult& result) {
  return MakeError(
      code::kCronUnavailable,
      Format("The host's crontab command failed: {}", TrimWhitespace(result.error_output)),
      {"Ask the operator to check that `crontab -l` works, and /etc/cron.allow."});
}

// All data directories of a user share one crontab, so they lock the user's home directory.
Result<Fd> AcquireCrontabLock(const Context& context) {
  passwd account{};
  passwd* account_result = nullptr;
  char string_buffer[4096];
  getpwuid_r(getuid(), &account, string_buffer, sizeof string_buffer, &account_result);
  Fd directory(account_result == nullptr
                   ? -1
                   : open(account_result->pw_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Context timeout_context = context.WithTimeout(kCrontabTimeout);
  while (flock(directory.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    TRY(Sleep(std::chrono::milliseconds(20), timeout_context));
  }
  return directory;
}

}  // namespace

Result<fs::path> FindCrontabProgram() {
  for (const std::string& directory :
       SplitString(GetEnvironmentVariable("PATH").value_or("/usr/bin:/bin"), ':')) {
    fs::path program = fs::path(directory) / "crontab";
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  return MakeError(code::kCronUnavailable, "This host has no cron, so no job can be scheduled.",
                   {"Ask the operator to install it: `sudo apt install cron`, or `sudo dnf install "
                    "cronie && sudo systemctl enable --now crond`."});
}

Result<> CheckCronDaemon() {
  std::error_code error;
  for (fs::directory_iterator process("/proc", error), end; !error && process != end;
       process.increment(error)) {
    if (!IsDigit(process->path().filename().native().front())) continue;
    const std::string name = ReadFile(process->path() / "comm").value_or("");
    if (name == "cron\n" || name == "crond\n") return {};
  }
  return MakeError(code::kCronUnavailable, "No cron daemon is running, so jobs will not run.",
                   {"sudo systemctl enable --now cron (on some systems, crond)"});
}

// Only lines that match this data directory are replaced, so a user's lines are preserved even if
// they are inside the block or a marker is missing.
std::string ReplaceCronBlock(std::string_view crontab, const DataDirectory& data_directory,
                             std::span<const CronEntry> entries) {
  const std::string root = EscapeControlCharacters(data_directory.root.native());
  const std::string begin_marker = Format("# BEGIN Penstock jobs of {}", root);
  const std::string end_marker = Format("# END Penstock jobs of {}", root);
  const std::string command_prefix =
      Format(" /usr/bin/env PENSTOCK_HOME={} ", QuoteCronArgument(root));
  constexpr std::string_view kRunArguments = " jobs run --workspace ";

  std::string block;
  for (const CronEntry& entry : entries) {
    block += entry.schedule.text() + command_prefix +
             QuoteCronArgument((GetInstallDirectory() / "bin/penstock").native());
    // Cron sends mail only if a job has output. A MAILTO line would also affect the user's later
    // lines.
    block += Format("{}{} {} >/dev/null{}\n", kRunArguments, entry.workspace_id, entry.job_id,
                    entry.is_mail_disabled ? " 2>&1" : "");
  }
  if (!block.empty()) block = begin_marker + "\n" + block + end_marker + "\n";

  std::string result;
  while (!crontab.empty()) {
    const std::string_view line = crontab.substr(0, crontab.find('\n'));
    crontab.remove_prefix(std::min(line.size() + 1, crontab.size()));
    const bool is_managed_line = line == begin_marker || line == end_marker ||
                                 (line.contains(command_prefix) && line.contains(kRunArguments));
    result += is_managed_line ? std::exchange(block, "") : std::string(line) + "\n";
  }
  return result + block;
}

Result<std::string> ReadHostCrontab(const Context& context) {
  CrontabResult list_result = TRY(RunCrontab("-l", "", context));
  // Treating any other failure as an empty crontab would overwrite the user's crontab.
  if (list_result.status != 0 && !list_result.error_output.contains("no crontab for"))
    return MakeCrontabError(list_result);
  return std::move(list_result.output);
}

Result<> InstallCronBlock(const DataDirectory& data_directory, std::span<const CronEntry> entries,
                          const Context& context) {
  const Fd lock = TRY(AcquireCrontabLock(context));
  const std::string old_crontab = TRY(ReadHostCrontab(context));
  const std::string new_crontab = ReplaceCronBlock(old_crontab, data_directory, entries);
  if (new_crontab == old_crontab) return {};
  const CrontabResult install_result = TRY(RunCrontab("-", new_crontab, {}));
  if (install_result.status != 0) return MakeCrontabError(install_result);
  return {};
}

}  // namespace penstock
