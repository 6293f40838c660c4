#include "engine/client/engine_process.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/module.h"
#include "base/sanitizer.h"
#include "base/text.h"
#include "engine/client/memory_budget.h"
#include "engine/protocol/process_layout.h"
#include "ipc/envelope.h"
#include "sandbox/sandbox.h"
#include "workspace/paths.h"
#include "workspace/state_links.h"

namespace penstock::engine {
namespace {

SandboxOptions BuildSandboxOptions(const Workspace& workspace, const fs::path& state_directory,
                                   uint64_t memory_bytes, int control) {
  const fs::path program = GetInstallDirectory() / "libexec/penstock/penstock-engine";
  SandboxOptions options{
      .workspace = workspace.path,
      .state_directory = state_directory,
      .command = {program, std::to_string(memory_bytes), workspace.path},
      .environment = {{"TZ", "UTC"}},
      .descriptors = {{kControlDescriptor, control}},
      // DuckDB spills at its `memory_limit`. This address-space limit, which includes stacks and
      // unused mappings, fails allocations that DuckDB does not track before the OOM killer is
      // needed.
      .memory_bytes =
          2 * memory_bytes + (2048 + 32 * std::thread::hardware_concurrency()) * kMebibyte};
  // Sanitizer reports go to the broker's log.
  if (kSanitized) options.descriptors[STDERR_FILENO] = STDERR_FILENO;
  // A client outside the sandbox writes SQL with the workspace's host path, so mount that path too.
  if (!IsPathWithin(workspace.path, kSandboxWorkspace)) {
    options.mounts.push_back({.host_path = workspace.path, .sandbox_path = workspace.path});
    options.mounts.push_back(
        {.host_path = state_directory, .sandbox_path = workspace.path / kStateLinkDirectory});
  }
  for (Mount& mount : GetProgramMounts(program)) options.mounts.push_back(std::move(mount));
  options.mounts.push_back(
      {.host_path = state_directory / kResultsDirectory, .sandbox_path = kResultsMount});
  options.mounts.push_back({.host_path = state_directory / kEngineDirectory,
                            .sandbox_path = kEngineMount,
                            .is_writable = true});
  options.mounts.push_back(
      {.host_path = GetModulePath("parquet"), .sandbox_path = GetModulePath("parquet")});
  return options;
}

}  // namespace

Result<EngineProcess> EngineProcess::Start(const Workspace& workspace, uint64_t memory_bytes,
                                           const Context& context) {
  const ConfinedDirectory state = TRY(OpenStateDirectory(workspace));
  TRY(state.CreateDirectories(kResultsDirectory));
  TRY(state.CreateDirectories(kEngineDirectory));
  std::ignore = RestoreStateLinks(workspace);  // `doctor` reports a failure.

  std::vector<PinnedFile> pinned_files;
  const auto pin_file = [&](const fs::path& path) -> Result<> {
    Fd descriptor = TRY(OpenFile(path, O_PATH | O_NOFOLLOW));
    pinned_files.emplace_back(path, std::move(descriptor));
    return {};
  };
  // Pin the directories before mounting them, so that a replacement in between is detected.
  TRY(pin_file(workspace.path / "."));
  TRY(pin_file(workspace.path / kStateLinkDirectory));
  TRY(pin_file(state.root() / kResultsDirectory));
  auto [broker_socket, engine_socket] = TRY(CreateSocketPair());
  Process process = TRY(StartSandbox(
      BuildSandboxOptions(workspace, state.root(), memory_bytes, engine_socket.get())));
  engine_socket = Fd();

  Channel control(std::move(broker_socket), context);
  TRY(WaitUntilReady(control.fd(), POLLIN, context));
  Fd statm = ReceiveSocket(control.fd());
  auto handshake = control.Receive();
  if (!handshake) {
    TRY(context.CheckActive());
    TRY(CheckSandbox());
    return MakeError(kEngineFailed,
                     Format("The DuckDB engine exited during startup with status {}.",
                            TRY(process.Wait(context))),
                     {"Run `penstock doctor`."});
  }
  TRY(UnwrapEnvelope(*std::move(handshake)));
  TRY(pin_file(state.root() / kEngineDirectory / kDatabaseFile));
  return EngineProcess(std::move(process), std::move(control), std::move(statm),
                       std::move(pinned_files));
}

bool EngineProcess::IsUsable() const {
  // The engine writes nothing to the control socket after the handshake, so any event means exit.
  pollfd control{.fd = control_.fd(), .events = POLLIN};
  return poll(&control, 1, 0) == 0 &&
         std::ranges::all_of(pinned_files_, [](const PinnedFile& file) {
           struct stat pinned_status{};
           struct stat current_status{};
           return fstat(file.descriptor.get(), &pinned_status) == 0 &&
                  lstat(file.path.c_str(), &current_status) == 0 &&
                  pinned_status.st_dev == current_status.st_dev &&
                  pinned_status.st_ino == current_status.st_ino;
         });
}

uint64_t EngineProcess::GetResidentBytes() const {
  std::array<char, 256> text{};
  const ssize_t size = pread(statm_.get(), text.data(), text.size(), 0);
  // The first three fields are page counts: total, resident, and resident file-backed.
  const auto fields =
      SplitString({text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, ' ');
  if (fields.size() < 3) return 0;
  const int64_t page_count =
      ParseNumber(fields[1]).value_or(0) - ParseNumber(fields[2]).value_or(0);
  return std::max<int64_t>(page_count, 0) * sysconf(_SC_PAGESIZE);
}

void EngineProcess::Kill() const { process_.SendSignal(SIGKILL); }

Result<Channel> EngineProcess::SendRequest(const Request& request, const Context& context) const {
  auto [broker_socket, engine_socket] = TRY(CreateSocketPair());
  TRY(SendSocket(control_.fd(), engine_socket));
  engine_socket = Fd();
  Channel channel(std::move(broker_socket), context);
  TRY(channel.Send(EncodeRequest(request)));
  return channel;
}

void EngineProcess::Stop() {
  shutdown(control_.fd(), SHUT_WR);
  std::ignore = process_.Wait(Context().WithTimeout(std::chrono::seconds(30)));
}

}  // namespace penstock::engine
