#include "broker/broker.h"

#include <malloc.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "access/access_control.h"
#include "base/format.h"
#include "broker/retention.h"
#include "broker/services.h"
#include "catalog/sign_in.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/dispatcher.h"
#include "engine/client/engine_manager.h"
#include "ipc/broker_lock.h"
#include "ipc/request.h"
#include "results/store.h"
#include "sandbox/shell_pool.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "server/console/auth_failure_audit.h"
#include "server/console/routes.h"
#include "server/mcp/call_tracker.h"
#include "server/mcp/http_transport.h"
#include "server/mcp/stream_transport.h"
#include "server/socket/sandbox_sockets.h"
#include "server/socket/socket_handler.h"
#include "server/socket/socket_server.h"
#include "services/lineage/run_fingerprint.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

// The time that running calls have to finish when a newer broker is waiting to start.
constexpr auto kDrainTimeout = 30s;
// The delay after a call before `malloc_trim` returns freed memory to the kernel.
constexpr auto kTrimDelay = 2s;
// SIGALRM terminates a shutdown that takes longer than this.
constexpr unsigned kShutdownTimeoutSeconds = 20;

// Sets process-wide limits and signal handling. Returns a signalfd for the stop signals.
Fd PrepareProcess() {
  // Rows pass through short-lived buffers. Returning each buffer to the kernel would cost more than
  // processing its rows.
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_ARENA_MAX, 4);
  rlimit file_limit{};
  getrlimit(RLIMIT_NOFILE, &file_limit);
  file_limit.rlim_cur = std::min<rlim_t>(file_limit.rlim_max, 65536);
  setrlimit(RLIMIT_NOFILE, &file_limit);
  // Core dumps are disabled because they would contain secrets.
  const rlimit zero_limit{};
  setrlimit(RLIMIT_CORE, &zero_limit);

  // By default these libraries load code from their build-time prefix, which on this host may be a
  // directory that another user can write.
  for (const char* name : {"OPENSSL_CONF", "GIO_MODULE_DIR", "SASL_PATH"})
    setenv(name, "/dev/null", 0);

  // Schedules use the host's time zone, as cron does, regardless of TZ in the starting shell.
  unsetenv("TZ");

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&stop_signals, signal);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  return Fd(signalfd(-1, &stop_signals, SFD_CLOEXEC));
}

Result<std::string> RegisterLocalUser(Catalog& catalog) {
  const passwd* account = getpwuid(getuid());
  const User user{.name = account == nullptr ? Format("uid{}", getuid()) : account->pw_name,
                  .is_admin = true};
  const auto existing_user = TRY(FindUser(catalog, user.name));
  if (!existing_user || !existing_user->is_admin)
    TRY(catalog.RunTransaction([&] { return SaveUser(catalog, user); }));
  return user.name;
}

}  // namespace

// Each component is declared after its dependencies, so that it is destroyed before them.
Result<> RunBroker(const Json& options, const std::function<void(const Json& fields)>& on_ready) {
  const ServerConfig server_config = TRY(ServerConfig::ParseOptions(options));
  const Fd signal_fd = PrepareProcess();
  DataDirectory home = TRY(DataDirectory::Locate());
  const BrokerLock lock = TRY(BrokerLock::Acquire(home));
  const Fd stop_fd(eventfd(0, EFD_CLOEXEC));
  BrokerProcess process{.request_stop = [&] { eventfd_write(stop_fd.get(), 1); }};
  WebOrigin web_origin;
  WorkspaceSockets workspace_sockets;

  DiskReserve reserve(home.root / "disk-reserve", home.GetCatalogPath());
  const auto catalog = TRY(Catalog::Open(home.GetCatalogPath()));
  if (const auto restore_result = reserve.Restore(); !restore_result)
    LogMessage(restore_result.error().message);
  process.local_user = TRY(RegisterLocalUser(*catalog));
  TRY(ResolveRunConnections(*catalog));
  SecretStore secrets(home, *catalog);
  AccessControl access_control(*catalog, secrets, reserve, [&] { return web_origin.get_url(); });
  AuditLog& audit_log = access_control.audit_log();
  search::Index search_index(home.root);
  ResultStore results(*catalog);
  EngineManager engines(*catalog, results);
  ShellPool shells;
  BackgroundWorker trim_worker([] { malloc_trim(0); }, kTrimDelay);
  const auto retention_timer = StartRetentionTimer(*catalog, results, secrets);

  Dispatcher dispatcher(access_control, [&] { trim_worker.RequestRun(); });
  Dependencies dependencies;
  dependencies.Add(home, process, web_origin, workspace_sockets, *catalog, secrets, access_control,
                   audit_log, search_index, results, engines, shells, dispatcher);
  CreateCoreServices(dependencies);
  CreateDataServices(dependencies);
  CreateOperatorServices(dependencies);
  RegisterHandlers(dispatcher, dependencies);

  WebServer web_server(server_config, home.root / "web-port");
  MountConsole(web_server,
               {dispatcher, dependencies.Get<Authenticator>(), *catalog, access_control});
  std::stop_source shutdown_source;
  web_server.MountHandler(
      "/mcp",
      AddAuthFailureAudit(web_server, audit_log, "mcp",
                          mcp::MakeHttpHandler(dispatcher, *catalog, shutdown_source.get_token())));
  web_origin.get_url = [&] { return web_server.EnsureListening(); };

  SocketHandler socket_handler(
      dispatcher, *catalog, secrets, process,
      [&](Channel& channel, const Principal& caller, const Context& context) {
        if (!caller.workspace) return;
        mcp::ServeStream(dispatcher, *catalog, audit_log, caller.workspace->id, channel,
                         context.stop_token);
      });
  // Declared before `socket_server`, whose destructor waits for calls that still use it.
  std::optional<SandboxSockets> sandbox_sockets;
  SocketServer socket_server(
      [&](Channel& channel, const std::string& workspace_id, const Context& context) {
        socket_handler.ServeClient(channel, workspace_id, context);
      });
  sandbox_sockets.emplace(home, socket_server);
  workspace_sockets.open_sandbox_socket = [&](const Principal& caller) {
    return sandbox_sockets->OpenSocket(caller);
  };
  workspace_sockets.open_socket = [&](const Workspace& workspace) {
    return socket_server.OpenSocket(workspace.id,
                                    home.GetSocketDirectory(workspace.id) / kWorkspaceSocketName);
  };
  workspace_sockets.close_socket = [&](const Workspace& workspace) {
    socket_server.CloseSocket(workspace.id);
    rmdir(home.GetSocketDirectory(workspace.id).c_str());
  };
  // The web server and the socket server use each other, so the web server is stopped first and
  // destroyed last.
  const ScopeExit stop_web_server([&] {
    shutdown_source.request_stop();
    web_server.Stop();
  });
  for (const Workspace& workspace : TRY(ListWorkspaces(*catalog))) {
    TRY(workspace_sockets.open_socket(workspace));
  }
  const bool is_on_demand = GetBool(options, "on_demand");
  const std::string origin = is_on_demand ? "" : TRY(web_server.EnsureListening());
  if (is_on_demand && TRY(HasWebCredentials(*catalog))) {
    if (const auto start_result = web_server.EnsureListening(); !start_result)
      LogMessage(start_result.error().message);
  }
  TRY(socket_server.OpenSocket("", home.GetOperatorSocketPath()));

  LogMessage(Format("Penstock {} started{}, as process {}", GetVersion(),
                    is_on_demand ? " on demand" : "", getpid()));
  on_ready({{"message", Format("The broker for {} is running{}.", home.root.string(),
                               is_on_demand ? "" : " at " + origin)},
            {"url", origin},
            {"pid", getpid()}});
  socket_server.ServeUntilStopped({signal_fd.get(), stop_fd.get()},
                                  [&] { return lock.IsDataDirectoryUnchanged(); });

  const Context drain_context = Context().WithTimeout(kDrainTimeout);
  while (socket_handler.is_replaced() &&
         socket_handler.running_call_count() + mcp::GetRunningCallCount() > 0 &&
         Sleep(20ms, drain_context)) {
  }
  LogMessage(socket_handler.is_replaced() ? "Stopping so that a newer Penstock version can start"
                                          : "Stopping");
  alarm(kShutdownTimeoutSeconds);
  return {};
}

}  // namespace penstock
