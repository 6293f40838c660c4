#include "storage/object_session.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/module.h"
#include "base/text.h"
#include "connector_api/storage.h"
#include "http_client/client.h"
#include "net/tls.h"
#include "storage/entries.h"
#include "storage/escaping_session.h"
#include "storage/object_settings.h"
#include "storage/object_transfer.h"
#include "storage/paths.h"
#include "storage/transfer.h"

namespace penstock {
namespace {

constexpr int kPageSize = 1000;

// Calls `visitor` for each page until it returns false.
Result<> ForEachPage(const std::function<Result<ObjectPage>(const std::string& token)>& fetch_page,
                     const std::function<bool(ObjectPage&)>& visitor, const Context& context) {
  http_client::PaginationGuard guard;
  for (std::string token;;) {
    TRY(context.CheckActive());
    ObjectPage page = TRY(RunWithRetries(context, [&] { return fetch_page(token); }));
    if (page.is_truncated && page.next_token.empty()) {
      return http_client::MakeBadReplyError(
          "The store", "returned a truncated listing with no continuation token");
    }
    if (!visitor(page) || page.next_token.empty()) return {};
    token = std::move(page.next_token);
    TRY(guard.RecordPageToken("The store", token));
  }
}

class ObjectSession final : public StorageSession {
 public:
  ObjectSession(std::unique_ptr<ObjectStore> store, ObjectName root)
      : store_(std::move(store)), root_(std::move(root)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    if (const auto buckets = TRY(ListBuckets(context))) {
      return ConnectionTestResult{
          .message = Format("Connected. Accessible buckets: {}.", buckets->size())};
    }
    TRY(FindFirstKey(root_, context));
    return ConnectionTestResult{
        .message = Format("Connected, and listed {}/{}.", root_.bucket, root_.key)};
  }

  Result<std::optional<std::vector<std::string>>> ListBuckets(const Context& context) override {
    if (!root_.bucket.empty()) return std::nullopt;
    std::vector<std::string> names;
    const auto collect_names = [&](ObjectPage& page) {
      names.insert(names.end(), page.prefixes.begin(), page.prefixes.end());
      return true;
    };
    TRY(ForEachPage([&](const auto& token) { return store_->ListBuckets(token, context); },
                    collect_names, context));
    std::ranges::sort(names);
    return names;
  }

  Result<> ListDirectory(const std::string& directory,
                         const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    ObjectName name = TRY(ResolvePath(directory, context));
    if (name.bucket.empty()) {
      const auto buckets = TRY(ListBuckets(context)).value_or(std::vector<std::string>());
      for (const std::string& bucket : buckets) {
        if (!visitor({.name = bucket, .path = bucket, .is_directory = true})) break;
      }
      return {};
    }
    name.key = JoinRemotePath(name.key, "");
    bool exists = name.key == root_.key;
    std::set<std::string> directories;
    const auto visit_page = [&](ObjectPage& page) {
      exists = exists || !page.objects.empty() || !page.prefixes.empty();
      for (RemoteEntry& entry : MakeEntries(name, page)) {
        // A directory can appear both as a marker object and as a prefix, even on different pages.
        if (entry.is_directory && !directories.insert(entry.path).second) continue;
        if (!visitor(std::move(entry))) return false;
      }
      return true;
    };
    TRY(ForEachPage(
        [&](const auto& token) { return store_->List(name, token, kPageSize, context); },
        visit_page, context));
    if (exists) return {};
    name.key.pop_back();
    const auto marker = store_->HeadObject(name, context);
    if (marker && marker->is_directory) return {};
    return MakeRemotePathNotFoundError(directory);
  }

  Result<RemoteEntry> Stat(const std::string& path, const Context& context) override {
    const ObjectName name = TRY(ResolvePath(path, context));
    if (name.bucket.empty()) return RemoteEntry{.is_directory = true};
    if (name.key != root_.key && !name.key.ends_with('/')) {
      auto info = RunWithRetries(context, [&] { return store_->HeadObject(name, context); });
      if (info) return MakeEntry(name, *info);
      // S3 returns a bare 403 both for a wrong secret and for a missing key under a restricted
      // credential. A listing distinguishes these from an existing key that is forbidden.
      const bool is_missing =
          info.error().code == code::kFileNotFound ||
          (info.error().code == code::kForbidden && TRY(FindFirstKey(name, context)) != name.key);
      if (!is_missing) return std::unexpected(std::move(info).error());
    }
    const ObjectName directory = {name.bucket, JoinRemotePath(name.key, "")};
    if (!TRY(FindFirstKey(directory, context)) && directory.key != root_.key)
      return MakeRemotePathNotFoundError(path);
    return MakeDirectoryEntry(directory);
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    return DownloadObject(*store_, TRY(ParseObjectName(file.path)), fd, max_bytes, context);
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& /*warnings*/,
                             const Context& context) override {
    const auto existing = TRY(CheckOverwrite(*this, path, replace_policy, context));
    NewObject object = {.name = TRY(ResolvePath(path, context)),
                        .size = size,
                        .content_type = GuessContentType(path)};
    if (object.name.key.empty() || object.name.key.ends_with('/')) {
      return MakeError(code::kInvalidInput, Format("{} does not name a file in a bucket.", path));
    }
    // The store repeats the check atomically with the write.
    if (!replace_policy.any_version) object.expected_version = existing ? existing->version : "";
    const std::string version = TRY(UploadObject(*store_, object, fd, context));
    return MakeEntry(object.name, {.size = size,
                                   .modified_millis = GetUnixMillis(),
                                   .content_type = object.content_type,
                                   .version = version});
  }

 private:
  Result<ObjectName> ParseObjectName(std::string_view path) const {
    ObjectName name = root_;
    if (name.bucket.empty()) {
      if (path.starts_with('/')) path.remove_prefix(1);
      if (path.empty()) return name;
      name.bucket = path.substr(0, path.find('/'));
      path.remove_prefix(std::min(path.size(), name.bucket.size() + 1));
      if (!IsPlainName(name.bucket)) {
        return MakeError(
            code::kInvalidInput,
            Format("\"{}\" is not a valid bucket name.", EscapeControlCharacters(name.bucket)),
            {"This connection has no configured bucket, so write paths as <bucket>/<path>."});
      }
    }
    TRY(ValidateRemotePath(path));
    name.key += path;
    return name;
  }

  // A leading "/" denotes the root, unless a matching key itself begins with "/".
  Result<ObjectName> ResolvePath(std::string_view path, const Context& context) {
    ObjectName literal = TRY(ParseObjectName(path));
    if (root_.bucket.empty() || !path.starts_with('/')) return literal;
    auto key_result = FindFirstKey(literal, context);
    // Some stores reject a listing whose prefix begins with "/".
    if (!key_result && key_result.error().code == code::kTransferFailed) key_result = std::nullopt;
    const auto first_key = TRY(std::move(key_result));
    const bool has_leading_slash_key =
        first_key &&
        (path.ends_with('/') || *first_key == literal.key || *first_key == literal.key + "/");
    return has_leading_slash_key ? literal : ParseObjectName(path.substr(1));
  }

  // Returns the first key or common prefix that begins with `prefix`.
  Result<std::optional<std::string>> FindFirstKey(const ObjectName& prefix,
                                                  const Context& context) {
    std::optional<std::string> first_key;
    const auto find_first_key = [&](ObjectPage& page) {
      if (!page.prefixes.empty()) first_key = page.prefixes.front();
      if (!page.objects.empty()) first_key = page.objects.front().key;
      return !first_key;
    };
    TRY(ForEachPage([&](const auto& token) { return store_->List(prefix, token, 1, context); },
                    find_first_key, context));
    return first_key;
  }

  std::string GetRemotePath(const ObjectName& name) const {
    return root_.bucket.empty() ? name.bucket + "/" + name.key : name.key.substr(root_.key.size());
  }

  // `prefix` ends with "/". The entry's path keeps that "/" only if the directory name is empty.
  RemoteEntry MakeDirectoryEntry(const ObjectName& prefix) const {
    const std::string path = GetRemotePath(prefix);
    const std::string trimmed_path = path.substr(0, path.size() - 1);
    const std::string name = GetLastSegment(trimmed_path);
    return {.name = name, .path = name.empty() ? path : trimmed_path, .is_directory = true};
  }

  RemoteEntry MakeEntry(const ObjectName& name, const ObjectInfo& info) const {
    if (info.is_directory || name.key.ends_with('/')) {
      return MakeDirectoryEntry({name.bucket, JoinRemotePath(name.key, "")});
    }
    return {
        .name = GetLastSegment(name.key),
        .path = GetRemotePath(name),
        .size = info.size,
        .modified_millis = info.modified_millis,
        .content_type = info.content_type.empty() ? GuessContentType(name.key) : info.content_type,
        .version = info.version};
  }

  // Omits the marker object of `directory` itself, and any key outside `directory`.
  std::vector<RemoteEntry> MakeEntries(const ObjectName& directory, ObjectPage& page) const {
    for (std::string& prefix : page.prefixes) {
      page.objects.push_back({.key = std::move(prefix), .is_directory = true});
    }
    std::ranges::sort(page.objects, {}, &ObjectInfo::key);
    std::vector<RemoteEntry> entries;
    for (const ObjectInfo& info : page.objects) {
      if (info.key.size() > directory.key.size() && info.key.starts_with(directory.key)) {
        entries.push_back(MakeEntry({directory.bucket, info.key}, info));
      }
    }
    return entries;
  }

  std::unique_ptr<ObjectStore> store_;
  ObjectName root_;  // The key is empty, or a prefix that ends with "/".
};

}  // namespace

Result<std::unique_ptr<StorageSession>> OpenObjectSession(std::string_view module,
                                                          std::string_view bucket_setting,
                                                          const ConnectionConfig& config) {
  void* entry = TRY(LoadModuleSymbol(module, "PenstockOpenStore"));
  StoreSettings settings(config.settings.begin(), config.settings.end());
  settings.insert(config.secrets.begin(), config.secrets.end());
  if (settings["ca_file"].empty()) settings["ca_file"] = net::GetSystemCaFile();
  Result<std::unique_ptr<ObjectStore>> store;
  reinterpret_cast<decltype(&PenstockOpenStore)>(entry)(settings, store);
  return AddNameEscaping(std::make_unique<ObjectSession>(
      TRY(std::move(store)), ObjectName{config.GetSetting(bucket_setting),
                                        JoinRemotePath(config.GetSetting("prefix"), "")}));
}

}  // namespace penstock
