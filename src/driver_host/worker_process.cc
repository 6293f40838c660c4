#include "driver_host/worker_process.h"

#include <fcntl.h>

#include <array>
#include <cstring>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/sanitizer.h"
#include "base/text.h"
#include "batch_transport/sockets.h"

namespace penstock::driver_host {
namespace {

constexpr const char* kMemoryVariable = "PENSTOCK_DRIVER_MEMORY_MB";
constexpr const char* kTemporaryVariable = "PENSTOCK_DRIVER_TEMP_MB";
constexpr uint64_t kDefaultMemoryBytes = uint64_t{1} << 30;
constexpr uint64_t kDefaultTemporaryBytes = uint64_t{1} << 30;
// Sorting a whole source writes it once, and once more for a merge pass.
constexpr uint64_t kTemporaryBytesPerSourceByte = 4;
constexpr std::chrono::seconds kExitTimeout(5);
constexpr size_t kMaxErrorBytes = 8 << 10;
constexpr size_t kMaxNextActions = 8;

// The codes that a worker may report. Authorization errors such as `blocked_production` are
// excluded.
constexpr std::array kWorkerErrorCodes = {code::kFileNotFound,
                                          code::kInvalidInput,
                                          code::kInvalidSettings,
                                          code::kIoFailed,
                                          code::kLimitExceeded,
                                          code::kNotFound,
                                          code::kQueryFailed,
                                          code::kReadOnlyViolation,
                                          code::kSandboxUnavailable,
                                          code::kTimeout,
                                          code::kUsage};

uint64_t ReadMebibytes(const char* variable, uint64_t default_bytes) {
  const uint64_t mebibytes =
      ParseNumber<uint32_t>(GetEnvironmentVariable(variable).value_or("")).value_or(0);
  return mebibytes == 0 ? default_bytes : mebibytes << 20;
}

// Tries $TMPDIR or /var/tmp first, as SQLite does, because /tmp is often a tmpfs.
Result<Fd> CreateTemporaryFile() {
  for (const std::string& directory :
       {GetEnvironmentVariable("TMPDIR").value_or("/var/tmp"), std::string("/tmp")}) {
    std::string path = directory + "/penstock-XXXXXX";
    if (Fd file(mkostemp(path.data(), O_CLOEXEC)); file) {
      unlink(path.c_str());
      return file;
    }
  }
  return MakeError(code::kIoFailed,
                   Format("Cannot create a temporary file: {}.", std::strerror(errno)),
                   {"Start the broker with TMPDIR set to a writable directory."});
}

// Ignores all other members of `envelope`, because they would be copied to the caller's envelope.
std::optional<Error> DecodeError(const Json& envelope) {
  Error error{.code = GetString(envelope, "error"),
              .message = std::string(TruncateUtf8(GetString(envelope, "message"), kMaxErrorBytes))};
  if (!std::ranges::contains(kWorkerErrorCodes, error.code)) return std::nullopt;
  for (const std::string& action : GetStrings(envelope, "next_actions")) {
    if (error.next_actions.size() == kMaxNextActions) break;
    error.next_actions.emplace_back(TruncateUtf8(action, kMaxErrorBytes));
  }
  return error;
}

}  // namespace

WorkerLimits GetWorkerLimits(uint64_t source_bytes) {
  return {.memory_bytes = ReadMebibytes(kMemoryVariable, kDefaultMemoryBytes),
          .temporary_bytes = ReadMebibytes(
              kTemporaryVariable,
              std::max(kDefaultTemporaryBytes, kTemporaryBytesPerSourceByte * source_bytes))};
}

Result<WorkerProcess> WorkerProcess::Start(WorkerSpec spec) {
  auto [wire_socket, worker_wire_socket] = TRY(batch_transport::CreateSocketPair());
  auto [file_socket, worker_file_socket] = TRY(batch_transport::CreateSocketPair());
  Pipe liveness = TRY(CreatePipe());
  SpawnOptions spawn_options{.arguments = {GetDaemonPath().parent_path() / "workers" / spec.program,
                                           std::to_string(spec.limits.memory_bytes),
                                           std::to_string(spec.limits.temporary_bytes)},
                             .descriptors = {{kWireDescriptor, worker_wire_socket.get()},
                                             {kFileSocketDescriptor, worker_file_socket.get()},
                                             {kLivenessPipeDescriptor, liveness.read.get()}}};
  const auto slots_file = batch_transport::SharedSlots::CreateFile();
  std::optional<batch_transport::SharedSlots> slots;
  if (slots_file) {
    slots = TRY(batch_transport::SharedSlots::Map(slots_file->get()));
    spawn_options.descriptors[kSharedSlotsDescriptor] = slots_file->get();
  }
  // Forwards sanitizer reports to the broker's log.
  if (kSanitized) spawn_options.descriptors[STDERR_FILENO] = STDERR_FILENO;
  Process process = TRY(Process::Start(spawn_options).transform_error([](Error error) {
    error.code = kDriverFailed;
    return error;
  }));
  batch_transport::Wire wire(std::move(wire_socket), MakeWireOptions(spec.printers), {},
                             std::move(slots));
// GCC 14 at -O2 falsely reports the move of the empty `std::optional<Batch>` in `wire`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
  return WorkerProcess(std::move(spec), std::move(process), std::move(wire), std::move(file_socket),
                       std::move(liveness.write));
#pragma GCC diagnostic pop
}

Result<> WorkerProcess::HandleFileRequest(const Json& request) {
  Fd file;
  int error_number = 0;
  if (GetBool(request, "create_temporary")) {
    file = TRY(CreateTemporaryFile());
  } else if (spec_.open_file && GetMember(request, "open").is_string()) {
    file = spec_.open_file(GetString(request, "open"));
    if (!file) error_number = errno;
  } else {
    return MakeMalformedReplyError();
  }
  if (file && !batch_transport::SendDescriptor(file_socket_.get(), file)) error_number = errno;
  return wire_.Send({{"errno", error_number}});
}

// Returns the worker's envelope.
Result<Json> WorkerProcess::ExchangeMessages(const Json& request, BatchSink* sink) {
  TRY(wire_.Send(request).transform_error([](Error error) {
    error.retryable = error.code == kDisconnected;
    return error;
  }));
  while (true) {
    Json message = TRY(wire_.Receive(sink));
    if (GetMember(message, "success").is_boolean()) return message;
    TRY(HandleFileRequest(message));
  }
}

Error WorkerProcess::DescribeExit(const Context& context) {
  const int status = process_->Wait(context.WithTimeout(kExitTimeout)).value_or(0);
  if (auto context_status = context.CheckActive(); !context_status)
    return std::move(context_status).error();
  const auto describe_limit = [&](std::string_view resource, uint64_t bytes, const char* variable) {
    return MakeError(code::kLimitExceeded,
                     Format("{} exceeded its limit of {} of {}.", spec_.label,
                            FormatByteSize(bytes), resource),
                     {"Select fewer or smaller values, or sort and group in DUCKDB.",
                      Format("An operator can raise the limit by starting the broker with {}.",
                             variable)})
        .error();
  };
  if (status == kMemoryLimitStatus) {
    return describe_limit("memory", spec_.limits.memory_bytes, kMemoryVariable);
  }
  if (status == kTemporaryLimitStatus) {
    return describe_limit("temporary files", spec_.limits.temporary_bytes, kTemporaryVariable);
  }
  if (status == 128 + SIGBUS) {
    return MakeError(
               code::kIoFailed,
               Format("Another program truncated a file while {} had it mapped.", spec_.label),
               {"Retry the call. Only the database engine may modify its auxiliary files."})
        .error();
  }
  return MakeError(
             kDriverFailed,
             Format("{}'s worker process ended during the call, {} {}.", spec_.label,
                    status > 128 ? "by signal" : "with status", status % 128),
             {"Retry the call, which starts a new worker process. No other call was affected."})
      .error();
}

Result<Json> WorkerProcess::Call(const Json& request, BatchSink* sink, const Context& context) {
  if (!process_)
    return MakeError(kDriverFailed, Format("{}'s worker process has ended.", spec_.label));
  TRY(context.CheckActive());
  // After a timeout, a cancel or an exception, the worker may still be running the request.
  bool is_idle = false;
  const ScopeExit end_call([&] {
    if (!is_idle) process_.reset();
    wire_.SetContext({});
    wire_.EndResult();
  });
  wire_.SetContext(
      {.stop_token = context.stop_token, .deadline = context.deadline, .timeout = context.timeout});
  auto envelope = ExchangeMessages(request, sink);
  if (!envelope && envelope.error().code == kDisconnected) {
    Error error = DescribeExit(context);
    error.retryable = envelope.error().retryable;
    return std::unexpected(std::move(error));
  }
  if (!envelope) return envelope;
  if (GetBool(*envelope, "success")) {
    is_idle = true;
    return std::move((*envelope)["result"]);
  }
  auto error = DecodeError(*envelope);
  if (!error) return MakeMalformedReplyError();
  is_idle = true;
  return std::unexpected(*std::move(error));
}

}  // namespace penstock::driver_host
