#include <sys/stat.h>

#include "base/files.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "connector_api/network.h"
#include "connectors/sftp/client.h"
#include "http_client/client.h"
#include "storage/entries.h"
#include "storage/escaping_session.h"
#include "storage/object_store.h"
#include "storage/paths.h"
#include "storage/syntax.h"
#include "storage/transfer.h"

namespace penstock::connectors::sftp {
namespace {

constexpr std::chrono::seconds kLoginTimeout(20);
constexpr size_t kMaxDirectoryEntries = 1'000'000;
constexpr std::string_view kPartialPrefix = ".penstock-partial-";

RemoteEntry MakeEntry(const std::string& path, const Attributes& attributes) {
  RemoteEntry entry = {.name = GetLastSegment(path),
                       .path = path,
                       .is_directory = S_ISDIR(attributes.mode),
                       .modified_millis = attributes.modified_seconds * 1000};
  if (entry.is_directory) return entry;
  entry.size = attributes.size;
  entry.content_type = GuessContentType(path);
  entry.version = Format("{}:{}", attributes.size, attributes.modified_seconds);
  return entry;
}

std::string GetParentPath(const std::string& path) { return fs::path(path).parent_path(); }

// Returns true if the server rejected the request, as opposed to a disconnect or a cancellation.
bool IsServerRejection(const Result<>& result) {
  return !result &&
         (result.error().code == code::kForbidden || result.error().code == code::kTransferFailed);
}

class SftpSession final : public StorageSession {
 public:
  explicit SftpSession(const ConnectionConfig& config)
      : login_{.host = config.GetSetting("host"),
               .port = static_cast<int>(config.GetInteger("port")),
               .user = config.GetSetting("user"),
               .host_key = config.GetSetting("host_key"),
               .passphrase = config.GetSecret("passphrase"),
               .host_key_setting = "host_key"},
        directory_(config.GetSetting("folder").empty() ? "." : config.GetSetting("folder")),
        is_direct_upload_(config.GetBool("direct_upload")) {
    const std::string& secret = config.GetSecret("secret");
    (secret.contains("PRIVATE KEY-----") ? login_.private_key : login_.password) = secret;
  }

  Result<> Connect(const Context& context) {
    if (IsReusable()) return {};
    client_ = TRY(Client::Open(login_, context.WithTimeout(kLoginTimeout)));
    auto root = client_->GetRealPath(directory_, context);
    const auto stat_result =
        root.and_then([&](const auto& real_path) { return client_->Stat(real_path, context); });
    if (stat_result) {
      root_ = *root;
      return {};
    }
    client_.reset();
    if (stat_result.error().code != code::kFileNotFound)
      return std::unexpected(stat_result.error());
    return MakeError(code::kInvalidSettings, Format("The server has no directory {}.", directory_),
                     {"Correct the connection's `folder` setting."});
  }

  bool IsReusable() override { return client_ && client_->IsAlive(); }

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    TRY(Stat("", context));
    return ConnectionTestResult{
        .message = Format("Connected to {} as {}, in {}.", login_.host, login_.user, root_)};
  }

  Result<> ListDirectory(const std::string& directory,
                         const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    const std::string path = TRY(NormalizeRemotePath(directory));
    std::map<std::string, Attributes> entries;
    const auto collect_entry = [&](std::string name, const Attributes& attributes) -> Result<> {
      if (name != "." && name != ".." && !name.contains('/') && !name.starts_with(kPartialPrefix)) {
        entries[std::move(name)] = attributes;
      }
      if (entries.size() <= kMaxDirectoryEntries) return {};
      return MakeError(
          code::kLimitExceeded,
          Format("The directory exceeds the limit of {} entries.", kMaxDirectoryEntries));
    };
    TRY(RunWithReconnect(path, context, [&] -> Result<> {
      return client_->List(TRY(ResolvePath(path, context)), collect_entry, context);
    }));
    for (const auto& [name, attributes] : entries) {
      const std::string child = JoinRemotePath(path, name);
      if (S_ISREG(attributes.mode) || S_ISDIR(attributes.mode)) {
        if (!visitor(MakeEntry(child, attributes))) break;
      } else if (S_ISLNK(attributes.mode)) {
        auto target = Stat(child, context);
        if (!target && !IsReusable()) return std::unexpected(target.error());
        if (target) target->is_link = true;
        if (target && !visitor(*target)) break;
      }
    }
    return context.CheckActive();
  }

  Result<RemoteEntry> Stat(const std::string& input_path, const Context& context) override {
    const std::string path = TRY(NormalizeRemotePath(input_path));
    return RunWithReconnect(path, context, [&] -> Result<RemoteEntry> {
      const Attributes attributes = TRY(client_->Stat(TRY(ResolvePath(path, context)), context));
      if (S_ISREG(attributes.mode) || S_ISDIR(attributes.mode)) return MakeEntry(path, attributes);
      return MakeError(code::kInvalidInput, "The path is not a regular file.");
    });
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    // The mtime has one-second resolution, so a write changes the version only after that second.
    const int64_t wait_millis = file.modified_millis.value_or(0) + 1020 - GetUnixMillis();
    if (wait_millis > 0 && wait_millis <= 1020)
      TRY(Sleep(std::chrono::milliseconds(wait_millis), context));

    const uint64_t size = std::min(file.size.value_or(0), max_bytes.value_or(UINT64_MAX));
    uint64_t offset = 0;
    const auto write_bytes = [&](std::string_view bytes) {
      context.ReportProgress(
          {.completed_count = offset + bytes.size(), .total_count = size, .unit = "bytes"});
      return WriteAt(fd, std::exchange(offset, offset + bytes.size()), bytes);
    };
    TRY(RunWithReconnect(file.path, context, [&] -> Result<> {
      return client_->Read(TRY(ResolvePath(file.path, context)), offset, size - offset, write_bytes,
                           context);
    }));
    // Some servers delete a file after it has been read.
    const auto final_entry = Stat(file.path, context);
    if (!final_entry && final_entry.error().code != code::kFileNotFound)
      return std::unexpected(final_entry.error());
    if (final_entry && final_entry->version != file.version)
      return MakeSourceChangedError("The remote file");
    return {};
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& input_path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& warnings, const Context& context) override {
    const std::string path = TRY(NormalizeRemotePath(input_path));
    TRY(CheckOverwrite(*this, path, replace_policy, context));
    const std::string directory = TRY(RunWithReconnect(
        path, context, [&] { return CreateDirectories(GetParentPath(path), context); }));
    const std::string target = JoinRemotePath(directory, GetLastSegment(path));
    if (is_direct_upload_) {
      warnings.emplace_back(
          "The file was written directly to its final path because direct_upload is set, so it was "
          "visible before it was complete.");
      return MakeEntry(path, TRY(UploadFile(fd, size, path, target, target, context)));
    }
    const std::string partial_path =
        JoinRemotePath(directory, Format("{}{}", kPartialPrefix, GenerateRandomHex(8)));
    const auto upload_result = [&] -> Result<RemoteEntry> {
      const Attributes attributes = TRY(UploadFile(fd, size, path, partial_path, target, context));
      const bool is_overwrite =
          TRY(CheckOverwrite(*this, path, replace_policy, context)).has_value();
      TRY(RenameToTarget(partial_path, target, is_overwrite, warnings, context));
      return MakeEntry(path, attributes);
    }();
    if (const Context cleanup_context = http_client::MakeCleanupContext();
        !upload_result && Connect(cleanup_context)) {
      std::ignore = client_->Remove(partial_path, cleanup_context);
    }
    return upload_result;
  }

 private:
  // Runs `work`, and reconnects and retries after a connection failure. Errors include `path`.
  template <class Work>
  std::invoke_result_t<Work> RunWithReconnect(const std::string& path, const Context& context,
                                              const Work& work) {
    auto result = RunWithRetries(context, [&] -> std::invoke_result_t<Work> {
      auto connect_result = Connect(context);
      if (connect_result) return work();
      connect_result.error().retryable = connect_result.error().code == code::kUnreachable;
      return std::unexpected(std::move(connect_result).error());
    });
    if (result || result.error().code == code::kPathOutsideConnection) return result;
    if (result.error().code == code::kFileNotFound) return MakeRemotePathNotFoundError(path);
    if (!path.empty()) result.error().message.insert(0, EscapeControlCharacters(path) + ": ");
    return result;
  }

  // Returns the real server path of `path`. Fails if a symbolic link resolves outside `root_`.
  Result<std::string> ResolvePath(const std::string& path, const Context& context) {
    if (path.empty()) return root_;
    std::string real_path = TRY(client_->GetRealPath(JoinRemotePath(root_, path), context));
    if (!IsPathWithin(real_path, root_)) return MakePathOutsideConnectionError(path);
    return real_path;
  }

  Result<std::string> CreateDirectories(const std::string& path, const Context& context) {
    // OpenSSH resolves a path even if its last segment does not exist, so a stat is also required.
    auto real_path = ResolvePath(path, context);
    const auto stat_result =
        real_path.and_then([&](const auto& name) { return client_->Stat(name, context); });
    if (stat_result) return real_path;
    if (stat_result.error().code != code::kFileNotFound || path.empty()) {
      return std::unexpected(stat_result.error());
    }
    const std::string new_path =
        JoinRemotePath(TRY(CreateDirectories(GetParentPath(path), context)), GetLastSegment(path));
    // A concurrent upload may have created the directory.
    const auto mkdir_result = client_->CreateDirectory(new_path, context);
    if (!IsServerRejection(mkdir_result) || !client_->Stat(new_path, context)) TRY(mkdir_result);
    return ResolvePath(path, context);
  }

  // Uploads `fd` to `write_path`, which later becomes `target`, and verifies the remote size.
  Result<Attributes> UploadFile(int fd, uint64_t size, const std::string& path,
                                const std::string& write_path, const std::string& target,
                                const Context& context) {
    uint64_t offset = 0;
    const std::string source_version = TRY(GetFileVersion(fd));
    return RunWithReconnect(path, context, [&] -> Result<Attributes> {
      const uint32_t mode = client_->Stat(target, context).value_or(Attributes{0666}).mode & 0777;
      TRY(client_->Write(write_path, mode | S_IWUSR, fd, size, offset, context));
      if (TRY(GetFileVersion(fd)) != source_version) return MakeSourceChangedError("The file");
      const auto remote_attributes = client_->Stat(write_path, context);
      // An ingestion server may move a file as soon as it is closed.
      if (!remote_attributes && is_direct_upload_ && client_->IsAlive())
        return Attributes{.size = size};
      if (TRY(remote_attributes).size != size) {
        return MakeError(code::kTransferFailed, Format("The remote file has {} bytes; expected {}.",
                                                       remote_attributes->size, size));
      }
      // Sets the mtime one second earlier, so that any later write changes the version.
      std::ignore =
          client_->SetModifiedTime(write_path, remote_attributes->modified_seconds - 1, context);
      return client_->Stat(write_path, context);
    });
  }

  Result<> RenameToTarget(const std::string& partial_path, const std::string& target,
                          bool is_overwrite, std::vector<std::string>& warnings,
                          const Context& context) {
    auto rename_result = is_overwrite ? client_->RenameReplacing(partial_path, target, context)
                                      : client_->Rename(partial_path, target, context);
    if (is_overwrite && IsServerRejection(rename_result))
      rename_result = ReplaceViaBackup(partial_path, target, warnings);
    if (rename_result) return {};
    rename_result.error().retryable = false;
    if (!IsServerRejection(rename_result)) return rename_result;
    return MakeError(
        code::kTransferFailed,
        "The server rejected the rename of the completed upload; the target is unchanged.",
        {"If this server does not allow renames, the connection's owner can set "
         "direct_upload=true. An interrupted upload then leaves a partial file."});
  }

  // Replaces `target` on a server that cannot rename over an existing file. Not cancellable.
  Result<> ReplaceViaBackup(const std::string& partial_path, const std::string& target,
                            std::vector<std::string>& warnings) {
    const Context context = Context().WithTimeout(kLoginTimeout);
    const std::string backup_path = Format("{}.replaced-{}", target, GenerateRandomHex(4));
    TRY(client_->Rename(target, backup_path, context));
    if (auto rename_result = client_->Rename(partial_path, target, context); !rename_result) {
      if (Connect(context)) std::ignore = client_->Rename(backup_path, target, context);
      return rename_result;
    }
    if (!client_->Remove(backup_path, context)) {
      warnings.push_back(Format("The replaced file could not be deleted, and remains as {}.",
                                GetLastSegment(backup_path)));
    }
    return {};
  }

  net::SshConfig login_;
  std::string directory_;
  bool is_direct_upload_;
  std::unique_ptr<Client> client_;
  std::string root_;  // The real server path of `directory_`.
};

Result<std::unique_ptr<StorageSession>> OpenSession(const ConnectionConfig& config,
                                                    const Context& context) {
  auto session = std::make_unique<SftpSession>(config);
  TRY(session->Connect(context));
  return AddNameEscaping(std::move(session));
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  const ConnectionConfig config = {.settings = settings};
  const int port = ParseNumber<int>(config.GetSetting("port")).value_or(22);
  return PinHostKey(settings, "host_key", config.GetSetting("host"), port,
                    context.WithTimeout(kLoginTimeout));
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/sftp/SYNTAX.md.inc"
  );
  return {{
      .type = "sftp",
      .label = "SFTP",
      .keywords = {"ssh", "scp", "file server"},
      .settings =
          {{.name = "host", .label = "Host", .help = "The server's host name.", .required = true},
           {.name = "port",
            .label = "Port",
            .help = "The server's SSH port.",
            .kind = SettingKind::kInteger,
            .default_value = "22"},
           {.name = "user", .label = "User", .help = "The account to log in as.", .required = true},
           {.name = "secret",
            .label = "Password or private key",
            .help = "The password, or the contents of an OpenSSH or PEM key.",
            .kind = SettingKind::kSecret,
            .required = true,
            .multiline = true},
           {.name = "passphrase",
            .label = "Passphrase",
            .help = "The passphrase of an encrypted private key.",
            .kind = SettingKind::kSecret},
           {.name = "folder",
            .label = "Folder",
            .help = "Access is confined to this directory. Default: the account's home directory."},
           {.name = "host_key",
            .label = "Host key",
            .help = "The server's SHA256 fingerprint or public key. If empty, the key that the "
                    "server presents at setup is pinned.",
            .group = "Server"},
           {.name = "direct_upload",
            .label = "Write directly",
            .help = "For a server that cannot rename. An interrupted upload leaves a partial file.",
            .kind = SettingKind::kBoolean,
            .default_value = "false",
            .group = "Server"}},
      .syntax = kSyntax,
      .open = OpenSession,
      .prepare = PrepareSettings,
  }};
}

}  // namespace penstock::connectors::sftp
