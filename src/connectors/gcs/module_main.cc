// Implements `ObjectStore` for Google Cloud Storage with the Google Cloud SDK.

#include <google/cloud/storage/client.h>

#include <condition_variable>
#include <thread>

#include "base/mutex.h"
#include "base/text.h"
#include "storage/object_store.h"

namespace penstock {
namespace {

namespace cloud = google::cloud;
namespace gcs = google::cloud::storage;

// Runs `call` on a detached thread, because SDK calls cannot be interrupted. If `context` ends
// first, returns its error while the thread runs to completion, so `call` must own all its data.
template <class Call, class CallResult = std::invoke_result_t<Call&>>
CallResult RunCancellable(const Context& context, Call call) {
  struct SharedState {
    Mutex mutex;
    std::condition_variable_any result_ready;
    std::optional<CallResult> result GUARDED_BY(mutex);
  };
  TRY(context.CheckActive());
  const auto shared_state = std::make_shared<SharedState>();
  std::thread([shared_state, call = std::move(call)] mutable {
    CallResult result;
    try {
      // Destroying the temporary returns its client to the pool before the caller resumes.
      result = Call(std::move(call))();
    } catch (const std::exception& failure) {
      result = MakeStoreError(0, "", failure.what());
    }
    const MutexLock lock(shared_state->mutex);
    shared_state->result.emplace(std::move(result));
    shared_state->result_ready.notify_one();
  }).detach();
  MutexLock lock(shared_state->mutex);
  while (!shared_state->result_ready.wait_for(
      lock.native(), context.stop_token, context.GetRemainingTime(),
      [&]() REQUIRES(shared_state->mutex) { return shared_state->result.has_value(); })) {
    TRY(context.CheckActive());
  }
  return std::move(*shared_state->result);
}

using PooledClient = std::shared_ptr<gcs::Client>;

// Provides each client to one request at a time. A client reassigns its curl handles to
// connections for each request, and libcurl updates their per-host reference counts without a lock.
class ClientPool : public std::enable_shared_from_this<ClientPool> {
 public:
  explicit ClientPool(cloud::Options options) : options_(std::move(options)) {}

  PooledClient Acquire() {
    const MutexLock lock(mutex_);
    if (idle_clients_.empty()) idle_clients_.push_back(std::make_unique<gcs::Client>(options_));
    gcs::Client* client = idle_clients_.back().release();
    idle_clients_.pop_back();
    return {client, [self = shared_from_this()](gcs::Client* released_client) {
              const MutexLock release_lock(self->mutex_);
              self->idle_clients_.emplace_back(released_client);
            }};
  }

 private:
  cloud::Options options_;
  Mutex mutex_;
  std::vector<std::unique_ptr<gcs::Client>> idle_clients_ GUARDED_BY(mutex_);
};

std::unexpected<Error> ConvertStatusToError(const cloud::Status& status) {
  static const std::map<cloud::StatusCode, int> kStatuses = {
      {cloud::StatusCode::kInvalidArgument, 400},    {cloud::StatusCode::kUnauthenticated, 401},
      {cloud::StatusCode::kPermissionDenied, 403},   {cloud::StatusCode::kNotFound, 404},
      {cloud::StatusCode::kFailedPrecondition, 412}, {cloud::StatusCode::kOutOfRange, 416},
      {cloud::StatusCode::kResourceExhausted, 429}};
  const auto& details = status.error_info().metadata();
  const auto original = details.find("gcloud-cpp.retry.original-message");
  const auto mapped_status = kStatuses.find(status.code());
  return MakeStoreError(mapped_status == kStatuses.end() ? 0 : mapped_status->second, "",
                        original == details.end() ? status.message() : original->second);
}

template <class T>
Result<T> ConvertToResult(cloud::StatusOr<T> status_or) {
  if (!status_or) return ConvertStatusToError(status_or.status());
  return *std::move(status_or);
}

ObjectInfo MakeObjectInfo(const gcs::ObjectMetadata& object) {
  return {.key = object.name(),
          .size = object.size(),
          .modified_millis = object.updated().time_since_epoch() / std::chrono::milliseconds(1),
          .content_type = object.content_type(),
          .version = std::to_string(object.generation()),
          .recorded_checksum =
              object.has_metadata(kChecksumMetadata) ? object.metadata(kChecksumMetadata) : "",
          .crc32c = object.crc32c()};
}

// A generation of 0 requires that the object does not exist.
gcs::IfGenerationMatch MakePrecondition(const NewObject& object) {
  if (!object.expected_version) return {};
  return gcs::IfGenerationMatch(ParseNumber(*object.expected_version).value_or(0));
}

gcs::WithObjectMetadata MakeMetadata(const NewObject& object) {
  return gcs::WithObjectMetadata(gcs::ObjectMetadata()
                                     .set_content_type(object.content_type)
                                     .set_crc32c(object.crc32c)
                                     .upsert_metadata(kChecksumMetadata, object.recorded_checksum));
}

// Uploads parts sequentially. A parallel upload would require temporary objects and the delete
// permission.
class ResumableUpload final : public MultipartUpload {
 public:
  struct WriteState {
    PooledClient client;
    gcs::ObjectWriteStream stream;
  };

  ResumableUpload(std::shared_ptr<ClientPool> client_pool, std::shared_ptr<WriteState> write_state)
      : client_pool_(std::move(client_pool)),
        session_id_(write_state->stream.resumable_session_id()),
        write_state_(std::move(write_state)) {}

  bool IsParallel() const override { return false; }

  Result<> Put(size_t /*index*/, std::string_view bytes, const Context& context) override {
    return RunCancellable(context,
                          [write_state = write_state_, part = std::string(bytes)] -> Result<> {
                            auto& stream = write_state->stream;
                            if (!stream.write(part.data(), std::ssize(part)))
                              return MakePermanentError(stream.last_status());
                            return {};
                          });
  }

  Result<std::string> Finish(const Context& context) override {
    return RunCancellable(context, [write_state = write_state_] -> Result<std::string> {
      auto& stream = write_state->stream;
      stream.Close();
      if (!stream.metadata()) return MakePermanentError(stream.metadata().status());
      return std::to_string(stream.metadata()->generation());
    });
  }

  void Abort(const Context& context) override {
    std::ignore = RunCancellable(
        context, [client = client_pool_->Acquire(), session_id = session_id_] -> Result<> {
          std::ignore = client->DeleteResumableUpload(session_id);
          return {};
        });
  }

 private:
  // Returns a non-retryable error, because the stream has already retried and cannot be resumed.
  static std::unexpected<Error> MakePermanentError(const cloud::Status& status) {
    auto failure = ConvertStatusToError(status);
    failure.error().retryable = false;
    return failure;
  }

  std::shared_ptr<ClientPool> client_pool_;
  std::string session_id_;
  std::shared_ptr<WriteState> write_state_;
};

class GcsStore final : public ObjectStore {
 public:
  GcsStore(const cloud::Options& options, std::string project)
      : client_pool_(std::make_shared<ClientPool>(options)), project_(std::move(project)) {}

  // Uses the SDK's internal API: the public iterators hide the page token, and would loop forever
  // on a repeated one.
  Result<ObjectPage> ListBuckets(const std::string& token, const Context& context) override {
    gcs::internal::ListBucketsRequest request(project_);
    request.set_page_token(token);
    return RunCancellable(
        context, [client = client_pool_->Acquire(), request] -> Result<ObjectPage> {
          const auto connection = gcs::internal::ClientImplDetails::GetConnection(*client);
          const cloud::internal::OptionsSpan span(connection->options());
          const auto listing = TRY(ConvertToResult(connection->ListBuckets(request)));
          ObjectPage page = {.next_token = listing.next_page_token};
          for (const auto& bucket : listing.items) page.prefixes.push_back(bucket.name());
          return page;
        });
  }

  Result<ObjectPage> List(const ObjectName& prefix, const std::string& token, int page_size,
                          const Context& context) override {
    gcs::internal::ListObjectsRequest request(prefix.bucket);
    request.set_page_token(token).set_multiple_options(gcs::Prefix(prefix.key), gcs::Delimiter("/"),
                                                       gcs::MaxResults(page_size));
    return RunCancellable(
        context, [client = client_pool_->Acquire(), request] -> Result<ObjectPage> {
          const auto connection = gcs::internal::ClientImplDetails::GetConnection(*client);
          const cloud::internal::OptionsSpan span(connection->options());
          const auto listing = TRY(ConvertToResult(connection->ListObjects(request)));
          ObjectPage page = {.prefixes = listing.prefixes, .next_token = listing.next_page_token};
          for (const auto& object : listing.items) page.objects.push_back(MakeObjectInfo(object));
          return page;
        });
  }

  Result<ObjectInfo> HeadObject(const ObjectName& name, const Context& context) override {
    return RunCancellable(context, [client = client_pool_->Acquire(), name] {
      return ConvertToResult(client->GetObjectMetadata(name.bucket, name.key))
          .transform(MakeObjectInfo);
    });
  }

  Result<> Read(const ObjectRange& range, const ByteConsumer& consume,
                const Context& context) override {
    constexpr uint64_t kBufferBytes = 2 << 20;
    struct ReadState {
      PooledClient client;
      std::optional<gcs::ObjectReadStream> stream;
      std::string buffer;
    };
    const auto read_state = std::make_shared<ReadState>(client_pool_->Acquire());
    read_state->buffer.resize(std::min(kBufferBytes, range.length + 1));
    const auto read_block = [range, read_state] -> Result<size_t> {
      if (!read_state->stream) {
        const auto offset = static_cast<int64_t>(range.offset);
        // Without Accept-Encoding: gzip, the service decompresses a gzip-encoded object and ignores
        // the range.
        read_state->stream = read_state->client->ReadObject(
            range.name.bucket, range.name.key,
            gcs::IfGenerationMatch(ParseNumber(range.version).value_or(0)),
            gcs::ReadRange(offset, offset + static_cast<int64_t>(range.length)),
            gcs::AcceptEncodingGzip(), gcs::DisableCrc32cChecksum(true));
      }
      read_state->stream->read(read_state->buffer.data(), std::ssize(read_state->buffer));
      if (!read_state->stream->status().ok())
        return ConvertStatusToError(read_state->stream->status());
      return read_state->stream->gcount();
    };
    while (true) {
      const size_t read_count = TRY(RunCancellable(context, read_block));
      TRY(consume({read_state->buffer.data(), read_count}));
      if (read_count < read_state->buffer.size()) return {};
    }
  }

  Result<std::string> Put(const NewObject& object, std::string_view bytes,
                          const Context& context) override {
    return RunCancellable(context,
                          [client = client_pool_->Acquire(), object,
                           content = std::string(bytes)] -> Result<std::string> {
                            const auto metadata = TRY(ConvertToResult(client->InsertObject(
                                object.name.bucket, object.name.key, content,
                                MakePrecondition(object), MakeMetadata(object))));
                            return std::to_string(metadata.generation());
                          });
  }

  Result<std::unique_ptr<MultipartUpload>> BeginUpload(const NewObject& object, size_t /*parts*/,
                                                       const Context& context) override {
    return RunCancellable(
        context, [client_pool = client_pool_, object] -> Result<std::unique_ptr<MultipartUpload>> {
          // Only the SDK can resume a write stream, so its retry policy is enabled for this call.
          const auto retry_options = cloud::Options().set<gcs::RetryPolicyOption>(
              gcs::LimitedErrorCountRetryPolicy(4).clone());
          const auto write_state =
              std::make_shared<ResumableUpload::WriteState>(client_pool->Acquire());
          write_state->stream = write_state->client->WriteObject(
              object.name.bucket, object.name.key, MakePrecondition(object), MakeMetadata(object),
              gcs::AutoFinalizeDisabled(), retry_options);
          if (!write_state->stream) return ConvertStatusToError(write_state->stream.last_status());
          return std::make_unique<ResumableUpload>(client_pool, write_state);
        });
  }

 private:
  std::shared_ptr<ClientPool> client_pool_;
  std::string project_;
};

}  // namespace
}  // namespace penstock

void PenstockOpenStore(penstock::StoreSettings& settings,
                       penstock::Result<std::unique_ptr<penstock::ObjectStore>>& store) {
  using namespace penstock;
  using namespace std::chrono_literals;
  const std::chrono::seconds stall_timeout(kStoreStallTimeoutSeconds);
  auto options = cloud::Options().set<cloud::CARootsFilePathOption>(settings["ca_file"]);
  // With a service account key the SDK uses self-signed JWTs, and calls no token endpoint.
  options.set<cloud::UnifiedCredentialsOption>(
      cloud::MakeServiceAccountCredentials(settings["service_account_key"], options));
  options
      .set<gcs::RestEndpointOption>(settings["endpoint"].empty() ? "https://storage.googleapis.com"
                                                                 : settings["endpoint"])
      .set<gcs::RetryPolicyOption>(gcs::LimitedErrorCountRetryPolicy(0).clone())
      .set<gcs::BackoffPolicyOption>(gcs::ExponentialBackoffPolicy(200ms, 2s, 2).clone())
      .set<gcs::TransferStallTimeoutOption>(stall_timeout)
      .set<gcs::DownloadStallTimeoutOption>(stall_timeout);
  store = std::make_unique<GcsStore>(options, settings["project_id"]);
}
