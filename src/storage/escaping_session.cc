#include "storage/escaping_session.h"

#include "columnar/convert.h"
#include "columnar/file_name.h"

namespace penstock {
namespace {

RemoteEntry EscapeEntry(RemoteEntry entry) {
  entry.name = EscapeFileName(entry.name);
  entry.path = EscapeFileName(entry.path);
  return entry;
}

Error EscapeError(Error error) {
  if (!IsUtf8(error.message)) error.message = EscapeFileName(error.message);
  return error;
}

class EscapingSession final : public StorageSession {
 public:
  explicit EscapingSession(std::unique_ptr<StorageSession> session)
      : session_(std::move(session)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    return session_->TestConnection(context);
  }
  bool IsReusable() override { return session_->IsReusable(); }

  Result<std::optional<std::vector<std::string>>> ListBuckets(const Context& context) override {
    return session_->ListBuckets(context);
  }

  Result<> ListDirectory(const std::string& directory,
                         const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    const auto visit_escaped = [&](RemoteEntry entry) {
      return visitor(EscapeEntry(std::move(entry)));
    };
    return session_->ListDirectory(UnescapeFileName(directory), visit_escaped, context)
        .transform_error(EscapeError);
  }

  Result<RemoteEntry> Stat(const std::string& path, const Context& context) override {
    return session_->Stat(UnescapeFileName(path), context)
        .transform(EscapeEntry)
        .transform_error(EscapeError);
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    RemoteEntry unescaped = file;
    unescaped.name = UnescapeFileName(file.name);
    unescaped.path = UnescapeFileName(file.path);
    return session_->Download(unescaped, fd, max_bytes, context).transform_error(EscapeError);
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& warnings, const Context& context) override {
    return session_->Upload(fd, size, UnescapeFileName(path), replace_policy, warnings, context)
        .transform(EscapeEntry)
        .transform_error(EscapeError);
  }

 private:
  std::unique_ptr<StorageSession> session_;
};

}  // namespace

std::unique_ptr<StorageSession> AddNameEscaping(std::unique_ptr<StorageSession> session) {
  return std::make_unique<EscapingSession>(std::move(session));
}

}  // namespace penstock
