#include "sandbox/sandbox.h"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <set>
#include <thread>

#include "base/confined_directory.h"
#include "base/data_directory.h"
#include "base/files.h"
#include "base/format.h"
#include "base/mutex.h"
#include "base/sanitizer.h"
#include "base/text.h"
#include "sandbox/syscall_filter.h"

namespace penstock {
namespace {

fs::path GetBubblewrapPath() { return GetInstallDirectory() / "libexec/penstock/bwrap"; }

// Returns the device and inode of `path`. For a regular file it adds the ctime, which detects a
// name that was unlinked and linked again.
std::string GetFileIdentity(const fs::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  const timespec change_time = S_ISREG(status.st_mode) ? status.st_ctim : timespec{};
  return Format("{} {} {}.{}", status.st_dev, status.st_ino, change_time.tv_sec,
                change_time.tv_nsec);
}

class CommandBuilder {
 public:
  // Bubblewrap's child blocks on an eventfd until its parent has set up the user namespace, and has
  // no parent death signal yet. Killing only the parent at that time would orphan the child
  // forever.
  explicit CommandBuilder(const SandboxOptions& options)
      : command_{.spawn_options = {.arguments = {GetBubblewrapPath()},
                                   .descriptors = options.descriptors,
                                   .new_session = !options.is_interactive,
                                   .kills_process_group = !options.is_interactive}} {}

  void AddArguments(std::initializer_list<std::string_view> arguments) {
    for (const std::string_view argument : arguments)
      command_.spawn_options.arguments.emplace_back(argument);
  }

  void BindPath(std::string_view option, const fs::path& host_path, const fs::path& sandbox_path) {
    command_.mount_identities.push_back(GetFileIdentity(host_path));
    AddArguments({option, host_path.native(), sandbox_path.native()});
  }

  void BindDescriptor(Fd host_fd, const fs::path& sandbox_path, bool is_writable) {
    command_.mount_identities.push_back(GetFileIdentity(GetDescriptorPath(host_fd.get())));
    AddArguments({is_writable ? "--bind-fd" : "--ro-bind-fd", PassDescriptor(std::move(host_fd)),
                  sandbox_path.native()});
  }

  // Records the identity of a mount's target. Deleting the target on the host detaches the mount.
  void AddMountPoint(Fd target) {
    command_.mount_identities.push_back(GetFileIdentity(GetDescriptorPath(target.get())));
    command_.open_descriptors.push_back(std::move(target));
  }

  Result<std::string> PassBytes(std::string_view bytes) {
    return PassDescriptor(TRY(CreateMemoryFile(bytes)));
  }

  SandboxCommand Finish() { return std::move(command_); }

 private:
  // Returns the descriptor number that `fd` has in bubblewrap, which closes it after use.
  std::string PassDescriptor(Fd fd) {
    auto& descriptors = command_.spawn_options.descriptors;
    const int child_fd = descriptors.empty() ? 3 : std::max(3, descriptors.rbegin()->first + 1);
    descriptors[child_fd] = fd.get();
    command_.open_descriptors.push_back(std::move(fd));
    return std::to_string(child_fd);
  }

  SandboxCommand command_;
};

void AddSystemDirectories(CommandBuilder& builder) {
  builder.BindPath("--ro-bind", "/usr", "/usr");
  std::error_code error;
  for (const char* path : {"/bin", "/sbin", "/lib", "/lib64"}) {
    const fs::path target = fs::read_symlink(path, error);
    builder.AddArguments(
        {error ? "--ro-bind-try" : "--symlink", error ? path : target.c_str(), path});
  }
  // Hides /usr/src, where containers often keep projects, and a data directory that is below /usr.
  const fs::path penstock_home = DataDirectory::Locate().value_or(DataDirectory{}).root;
  for (const fs::path& path : {penstock_home, fs::path("/usr/src")}) {
    if (IsPathWithin(path, "/usr") && fs::is_directory(path, error)) {
      builder.AddArguments({"--size", "4096", "--tmpfs", path.native()});
    }
  }
  const std::string size = std::to_string(kSandboxTmpBytes);
  builder.AddArguments({"--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm"});
  builder.AddArguments({"--size", size, "--tmpfs", "/tmp"});
}

// The host's /etc contains secrets, so the sandbox gets only selected entries and generated files.
Result<> AddEtcFiles(CommandBuilder& builder, bool has_network) {
  const auto bind_host_path = [&](const char* path) {
    builder.BindPath("--ro-bind-try", path, path);
  };
  const auto add_file = [&](const char* path, std::string_view text) -> Result<> {
    builder.AddArguments({"--perms", "0644", "--file", TRY(builder.PassBytes(text)), path});
    return {};
  };
  for (const char* path : {"/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"})
    bind_host_path(path);
  // Debian's matplotlib and R do not start without these. R's `.site` files may hold secrets.
  for (const char* path : {"/etc/matplotlibrc", "/etc/R/ldpaths", "/etc/R/Renviron"})
    bind_host_path(path);
  std::error_code error;
  if (const fs::path zone = fs::canonical("/etc/localtime", error); IsPathWithin(zone, "/usr")) {
    builder.AddArguments({"--symlink", zone.native(), "/etc/localtime"});
  } else {
    bind_host_path("/etc/localtime");
  }
  builder.AddArguments({"--symlink", "/usr/lib/os-release", "/etc/os-release"});
  TRY(add_file("/etc/passwd", "agent:x:1000:1000:Penstock agent:/tmp:/bin/bash\n"));
  TRY(add_file("/etc/group", "agent:x:1000:\n"));
  TRY(add_file("/etc/gitconfig",
               "[user]\nname = Penstock agent\nemail = agent@penstock.invalid\n"));
  if (!has_network) return add_file("/etc/hosts", "127.0.0.1 localhost penstock\n::1 localhost\n");
  for (const char* path : {"/etc/hosts", "/etc/resolv.conf", "/etc/services", "/etc/ssl/certs",
                           "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"}) {
    bind_host_path(path);
  }
  return {};
}

// A directory entry that was opened with O_NOFOLLOW.
struct OpenedEntry {
  Fd fd;
  mode_t type = 0;
};

// A mount point must exist, so a missing entry is created: as a file if `content` is not null, and
// otherwise as a directory.
Result<OpenedEntry> OpenOrCreateEntry(const Fd& parent, const char* name,
                                      const char* content = nullptr) {
  const auto open_entry = [&] {
    return Fd(openat(parent.get(), name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  };
  OpenedEntry entry{.fd = open_entry()};
  if (!entry.fd) {
    if (content == nullptr) {
      mkdirat(parent.get(), name, 0777);
    } else if (const Fd file{
                   openat(parent.get(), name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)}) {
      TRY(WriteAll(file.get(), content));
    }
    entry.fd = open_entry();
  }
  struct stat status{};
  if (!entry.fd || fstat(entry.fd.get(), &status) != 0) {
    return MakeErrnoError(Format("Cannot protect {} in the workspace", name));
  }
  entry.type = status.st_mode & S_IFMT;
  return entry;
}

// Opens the entries of .git that determine which programs git runs on the host. Returns an empty
// map if all of .git must be read-only, which is the default: git on the host replaces `config` by
// rename, and that detaches a read-only mount over it.
std::map<std::string, Fd> OpenGitControlEntries(const OpenedEntry& git) {
  const auto has_entry = [&](const char* name) {
    return faccessat(git.fd.get(), name, F_OK, 0) == 0;
  };
  if (git.type != S_IFDIR || !has_entry("HEAD") || !has_entry("penstock-agent-commits")) return {};
  // `commondir` redirects git to another directory for its configuration and hooks; "./" has no
  // effect. libgit2 would resolve a bare "." against the working directory and find no repository.
  const std::pair<const char*, const char*> control_entries[] = {
      {"hooks", nullptr}, {"modules", nullptr},    {"worktrees", nullptr},
      {"config", ""},     {"config.worktree", ""}, {"commondir", "./\n"}};
  std::map<std::string, Fd> opened_entries;
  for (const auto& [name, content] : control_entries) {
    auto entry = OpenOrCreateEntry(git.fd, name, content);
    if (!entry || entry->type == S_IFLNK) return {};
    opened_entries[name] = std::move(entry->fd);
  }
  return opened_entries;
}

// A mount point cannot be renamed or removed, so the sandbox cannot replace .penstock or .git.
Result<> AddWorkspace(CommandBuilder& builder, const SandboxOptions& options) {
  const fs::path& workspace = options.workspace;
  const Fd root = TRY(OpenFile(workspace, O_PATH | O_DIRECTORY));
  OpenedEntry state = TRY(OpenOrCreateEntry(root, ".penstock"));
  OpenedEntry git = TRY(OpenOrCreateEntry(root, ".git"));
  if (state.type != S_IFDIR) {
    return MakeError(code::kSandboxUnavailable, "The workspace's .penstock is not a directory.",
                     {"Remove it. The stored data is in Penstock's home."});
  }
  if (git.type == S_IFLNK) {
    return MakeError(
        code::kSandboxUnavailable,
        "The workspace's .git is a symlink, which the sandbox cannot make read-only.",
        {"Replace it with a file that contains the line `gitdir: <the link's target>`."});
  }
  const fs::path sandbox_path = kSandboxWorkspace;
  builder.BindPath("--bind", workspace, sandbox_path);
  builder.AddArguments({"--chdir", kSandboxWorkspace});
  builder.AddMountPoint(std::move(state.fd));
  builder.BindPath("--ro-bind", options.state_directory, sandbox_path / ".penstock");
  auto control_entries = OpenGitControlEntries(git);
  builder.BindDescriptor(std::move(git.fd), sandbox_path / ".git", !control_entries.empty());
  for (auto& [name, fd] : control_entries)
    builder.BindDescriptor(std::move(fd), sandbox_path / ".git" / name, false);
  return {};
}

// Sharing the host's network namespace exposes its abstract Unix sockets, such as a session bus or
// an X server. On Linux 6.12 and later, this blocks them for the calling thread's child processes.
void BlockAbstractSockets() {
  const struct {
    uint64_t handled_file_access = 0;
    uint64_t handled_network_access = 0;
    uint64_t scoped = 1;  // LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
  } rules;
  const Fd ruleset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0)));
  if (!ruleset) return;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_landlock_restrict_self, ruleset.get(), 0);
}

// Bubblewrap's --die-with-parent triggers when the spawning thread exits, so all sandboxes are
// spawned from one thread that runs until the program exits.
class SpawnThread {
 public:
  SpawnThread() {
    std::thread([this] { RunLoop(); }).detach();
  }

  Result<Process> SpawnProcess(const SpawnOptions& spawn_options) {
    Job job([&] { return Process::Start(spawn_options); });
    auto process_future = job.get_future();
    {
      const MutexLock lock(mutex_);
      jobs_.push_back(std::move(job));
    }
    condition_.notify_one();
    return process_future.get();
  }

 private:
  using Job = std::packaged_task<Result<Process>()>;

  [[noreturn]] void RunLoop() {
    BlockAbstractSockets();
    while (true) {
      MutexLock lock(mutex_);
      condition_.wait(lock.native(), [&]() REQUIRES(mutex_) { return !jobs_.empty(); });
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.Unlock();
      job();
    }
  }

  Mutex mutex_;
  std::condition_variable condition_;
  std::deque<Job> jobs_ GUARDED_BY(mutex_);
};

bool HasSysctlValue(const char* path, std::string_view value) {
  return TrimWhitespace(ReadFile(path).value_or("")) == value;
}

std::string SuggestNamespaceFix() {
  if (HasSysctlValue("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1")) {
    const std::string profile =
        Format("abi <abi/4.0>, profile penstock-bwrap \"{}\" flags=(unconfined) {{ userns, }}",
               GetBubblewrapPath().string());
    return Format(
        "Allow Penstock's bubblewrap to create user namespaces: echo {} | sudo tee "
        "/etc/apparmor.d/penstock-bwrap && sudo apparmor_parser -r /etc/apparmor.d/penstock-bwrap",
        QuoteShellArgument(profile));
  }
  if (HasSysctlValue("/proc/sys/kernel/unprivileged_userns_clone", "0")) {
    return "Allow user namespaces: sudo sysctl -w kernel.unprivileged_userns_clone=1";
  }
  if (HasSysctlValue("/proc/sys/user/max_user_namespaces", "0")) {
    return "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000";
  }
  return "In a container, allow user namespaces and a new /proc: docker run --security-opt "
         "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
         "systempaths=unconfined";
}

}  // namespace

std::vector<Mount> GetProgramMounts(const fs::path& program) {
  std::set<fs::path> paths = {program};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* path_set) {
        const fs::path directory = fs::path(library->dlpi_name).lexically_normal().parent_path();
        const bool is_shared_already = std::ranges::any_of(
            std::array{"/lib", "/lib64", "/usr/lib", "/usr/lib64"},
            [&](const char* system) { return IsPathWithin(directory, system); });
        if (directory.is_absolute() && !is_shared_already) {
          static_cast<std::set<fs::path>*>(path_set)->insert(directory);
        }
        return 0;
      },
      &paths);
  std::vector<Mount> mounts;
  for (const fs::path& path : paths) mounts.push_back({.host_path = path, .sandbox_path = path});
  return mounts;
}

Result<SandboxCommand> SandboxCommand::Build(const SandboxOptions& options) {
  CommandBuilder builder(options);
  builder.AddArguments(
      {"--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"});
  if (options.has_network) builder.AddArguments({"--share-net"});
  builder.AddArguments(
      {"--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", "penstock"});
  builder.AddArguments({"--seccomp", TRY(builder.PassBytes(GetSandboxSyscallFilter()))});
  AddSystemDirectories(builder);
  TRY(AddEtcFiles(builder, options.has_network));
  if (!options.workspace.empty()) TRY(AddWorkspace(builder, options));
  for (const Mount& mount : options.mounts) {
    builder.BindPath(mount.is_writable ? "--bind" : "--ro-bind", mount.host_path,
                     mount.sandbox_path);
  }
  // These two are tmpfs mounts with no size limit, so they must be read-only.
  builder.AddArguments({"--remount-ro", "/dev", "--remount-ro", "/"});

  builder.AddArguments({"--setenv", "PATH", "/usr/local/bin:/usr/bin:/bin"});
  builder.AddArguments({"--setenv", "HOME", "/tmp", "--setenv", "LANG", "C.UTF-8"});
  for (const auto& [name, value] : options.environment)
    builder.AddArguments({"--setenv", name, value});

  // The limits are set inside the user namespace, where RLIMIT_NPROC counts only its own processes.
  // The highest oom_score_adj makes the kernel kill any sandbox before the broker.
  std::string limits = "echo 1000 2>/dev/null >/proc/self/oom_score_adj; ulimit -c 0";
  if (options.memory_bytes != 0 && !kSanitized)
    limits += Format(" -d {}", options.memory_bytes >> 10);
  if (options.max_processes != 0) limits += Format(" -u {}", options.max_processes);
  builder.AddArguments({"--", "/bin/bash", "--norc", "-c",
                        Format("{} || exit; {}", limits, options.script), "bash"});
  for (const std::string& argument : options.command) builder.AddArguments({argument});
  return builder.Finish();
}

Result<Process> SandboxCommand::Start() const {
  static auto* const kSpawnThread =
      new SpawnThread;  // Never destroyed, since its thread never ends.
  return kSpawnThread->SpawnProcess(spawn_options);
}

Result<Process> StartSandbox(const SandboxOptions& options) {
  return TRY(SandboxCommand::Build(options)).Start();
}

Result<> CheckSandbox() {
  Pipe stderr_pipe = TRY(CreatePipe());
  auto process = StartSandbox({.command = {"true"}, .descriptors = {{2, stderr_pipe.write.get()}}});
  if (!process) {
    return MakeError(code::kSandboxUnavailable, process.error().message,
                     {"Install Penstock again."});
  }
  stderr_pipe.write = Fd();
  const std::string stderr_text =
      TRY(ReadAll(stderr_pipe.read.get(), 1 << 16, "bubblewrap's stderr"));
  if (TRY(process->Wait()) == 0) return {};
  return MakeError(code::kSandboxUnavailable,
                   Format("The sandbox cannot start: {}", TrimWhitespace(stderr_text)),
                   {stderr_text.contains("/bin/bash") ? "Install bash." : SuggestNamespaceFix()});
}

}  // namespace penstock
