#include "cli/client.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/render.h"
#include "ipc/broker_lock.h"
#include "ipc/envelope.h"
#include "ipc/request.h"

namespace penstock {
namespace {

constexpr std::string_view kBrokerUnavailable = "broker_unavailable";
constexpr off_t kMaxLogBytes = 8 << 20;
constexpr int kMaxAttempts = 4;

Result<Fd> OpenLog(const DataDirectory& home) {
  if (struct stat log{}; stat(home.GetLogPath().c_str(), &log) == 0 && log.st_size > kMaxLogBytes) {
    std::ignore = rename(home.GetLogPath().c_str(), (home.GetLogPath().string() + ".1").c_str());
  }
  return OpenFile(home.GetLogPath(), O_WRONLY | O_CREAT | O_APPEND);
}

Result<> StartBroker(const DataDirectory& home) {
  Pipe ready_pipe = TRY(CreatePipe());
  const Fd log = TRY(OpenLog(home));
  std::vector<std::string> environment = GetCurrentEnvironment();
  std::erase_if(environment,
                [](const std::string& entry) { return entry.starts_with("PENSTOCK_HOME="); });
  environment.push_back("PENSTOCK_HOME=" + home.root.string());
  Process launcher = TRY(Process::Start(
      {.arguments = {GetDaemonPath(), "broker", R"({"on_demand":true})"},
       .environment = std::move(environment),
       .descriptors = {
           {1, log.get()}, {2, log.get()}, {kReadyDescriptor, ready_pipe.write.get()}}}));
  ready_pipe.write = Fd();
  const auto startup_report =
      ParseJson(TRY(ReadAll(ready_pipe.read.get(), 1 << 20, "The broker's startup report")));
  TRY(launcher.Wait());
  if (!startup_report) {
    return MakeError(kBrokerUnavailable, "The broker exited during startup.",
                     {"Read " + home.GetLogPath().string()});
  }
  // `already_exists` means that `penstock serve` won the race, so a broker is running.
  if (GetString(*startup_report, "error") != code::kAlreadyExists)
    TRY(UnwrapEnvelope(*startup_report));
  return {};
}

Result<Fd> ConnectToBroker() {
  if (Client::IsInSandbox()) {
    if (auto socket = ConnectToUnixSocket(fs::path(kSandboxSocketDirectory) / kWorkspaceSocketName))
      return socket;
    return MakeError(kBrokerUnavailable,
                     "Penstock's broker is not running, or this workspace was removed.",
                     {"Ask the user to run `penstock status`."});
  }
  const DataDirectory home = TRY(DataDirectory::Locate());
  if (auto socket = ConnectToUnixSocket(home.GetOperatorSocketPath())) return socket;
  // The start lock lets one of several concurrent clients start the broker; the others connect to
  // it.
  TRY(CreatePrivateDirectory(home.root));
  TRY(CreatePrivateDirectory(home.GetRunDirectory()));
  const fs::path lock_path = home.GetRunDirectory() / kStartLockName;
  const Fd lock = TRY(OpenFile(lock_path, O_RDWR | O_CREAT));
  TRY(LockFile(lock, LOCK_EX, lock_path));
  if (auto socket = ConnectToUnixSocket(home.GetOperatorSocketPath())) return socket;
  TRY(StartBroker(home));
  return ConnectToUnixSocket(home.GetOperatorSocketPath());
}

Json GetEnvironmentJson() {
  Json::object_t variables;
  for (const std::string& entry : GetCurrentEnvironment()) {
    const size_t separator_index = entry.find('=');
    variables.emplace_back(entry.substr(0, separator_index), entry.substr(separator_index + 1));
  }
  return variables;
}

// A progress line on stderr. The destructor erases it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_visible_) WriteLine("");
  }

  void Update(const Json& event) {
    const int64_t completed_count = GetInteger(event, "done");
    const int64_t total_count = GetInteger(event, "total");
    const std::string unit = GetString(event, "unit");  // A plural noun.
    const std::string amount = unit == "bytes"
                                   ? FormatByteSize(completed_count)
                                   : FormatCount(completed_count, unit.substr(0, unit.size() - 1));
    WriteLine(total_count > 0 ? Format("{} ({}%)", amount, completed_count * 100 / total_count)
                              : amount);
  }

 private:
  void WriteLine(std::string_view text) {
    is_visible_ = true;
    std::ignore = WriteAll(STDERR_FILENO, Format("\r\x1b[K{}", text));
  }

  bool is_visible_ = false;
};

}  // namespace

Result<Client::Reply> Client::SendRequest(Json request) {
  request["protocol"] = kProtocolVersion;
  request["version"] = GetVersion();
  if (!IsInSandbox()) request["environment"] = GetEnvironmentJson();
  if (program_ == Program::kConnection || agent_workspace_) {
    std::string workspace = agent_workspace_.value_or("");
    if (workspace.empty()) workspace = GetEnvironmentVariable("PENSTOCK_WORKSPACE").value_or("");
    std::error_code ignored_error;
    request["agent"] = {{"workspace", workspace},
                        {"folder", fs::current_path(ignored_error)},
                        {"or_the_only", agent_workspace_.has_value()}};
  }
  const std::string line = SerializeJson(request);

  ProgressLine progress;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Channel channel(TRY(ConnectToBroker()));
    // A broker that is stopping, or that rejects the request early, closes the socket unread.
    const bool was_sent = channel.Send(line).has_value();
    std::optional<std::string> reply;
    while ((reply = TRY(channel.Receive({}, SIZE_MAX))) && reply->starts_with(kEventPrefix)) {
      const Json event = TRY(ParseJson(*reply));
      if (GetString(event, "event") == kReplacedEvent) break;
      progress.Update(event);
    }
    if (reply && !reply->starts_with(kEventPrefix))
      return Reply{std::move(channel), std::move(*reply)};
    if (!reply && was_sent) break;
    TRY(Sleep(std::chrono::milliseconds(25) * (1 << attempt), {}));
  }
  return MakeError(kBrokerUnavailable, "The broker stopped before it sent a reply.",
                   {"Run the command again. No partial change was saved."});
}

Result<std::string> Client::CallOperationRaw(std::string_view operation, const Json& arguments) {
  return TRY(SendRequest({{"operation", operation},
                          {"arguments", arguments},
                          {"progress", isatty(STDERR_FILENO) == 1}}))
      .envelope;
}

Result<Json> Client::CallOperation(std::string_view operation, const Json& arguments) {
  return UnwrapEnvelope(
      TRY(ParseJson(TRY(CallOperationRaw(operation, arguments)), LongNumberMode::kKeepRaw)));
}

Result<Channel> Client::OpenStream(std::string_view transport) {
  Reply reply = TRY(SendRequest({{"stream", transport}}));
  TRY(UnwrapEnvelope(TRY(ParseJson(reply.envelope))));
  return std::move(reply.channel);
}

bool Client::IsInSandbox() {
  return access(std::string(kSandboxSocketDirectory).c_str(), F_OK) == 0;
}

bool Client::IsBrokerRunning() {
  const auto home = DataDirectory::Locate();
  return home && ConnectToUnixSocket(home->GetOperatorSocketPath());
}

}  // namespace penstock
