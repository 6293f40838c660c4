// Implements `ObjectStore` for Azure Blob Storage with the Azure SDK.

#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/storage/blobs/blob_service_client.hpp>
#include <azure/storage/blobs/block_blob_client.hpp>
#include <azure/storage/common/storage_exception.hpp>

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "http_client/transport.h"
#include "storage/object_store.h"

namespace penstock {
namespace {

namespace blobs = Azure::Storage::Blobs;
namespace http = Azure::Core::Http;
using SdkContext = Azure::Core::Context;

// This API version has every feature used here, and Azurite and Azure Stack support it.
constexpr const char* kApiVersion = "2021-12-02";

const SdkContext::Key kContextKey;

// Sends PUT requests through Penstock's HTTP client. After an interrupted write, the SDK's
// transport sends the rest of the body as a new request, blocks for a minute, and then reuses that
// connection.
class Transport final : public http::HttpTransport {
 public:
  explicit Transport(const http::CurlTransportOptions& options)
      : sdk_transport_(options), connection_options_{.tls = {.ca_file = options.CAInfo}} {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request,
                                          const SdkContext& sdk_context) override {
    if (request.GetMethod() != http::HttpMethod::Put)
      return sdk_transport_.Send(request, sdk_context);
    const auto put_response = SendPut(request, sdk_context);
    if (!put_response) throw http::TransportException(put_response.error().message);
    auto response = std::make_unique<http::RawResponse>(
        1, 1, static_cast<http::HttpStatusCode>(put_response->status), "");
    for (const auto& [name, value] : put_response->headers) response->SetHeader(name, value);
    response->SetBody({put_response->body.begin(), put_response->body.end()});
    response->SetBodyStream(
        std::make_unique<Azure::Core::IO::MemoryBodyStream>(response->GetBody()));
    return response;
  }

 private:
  Result<http_client::Response> SendPut(http::Request& request,
                                        const SdkContext& sdk_context) const {
    constexpr size_t kMaxResponseBytes = 1 << 20;
    std::string body(request.GetBodyStream()->Length(), '\0');
    request.GetBodyStream()->ReadToCount(reinterpret_cast<uint8_t*>(body.data()), body.size(),
                                         sdk_context);
    auto headers = request.GetHeaders();
    headers.try_emplace("content-type");  // Otherwise libcurl adds an unsigned one.
    const http_client::AttemptRequest http_request = {.method = "PUT",
                                                      .url = request.GetUrl().GetAbsoluteUrl(),
                                                      .headers = {headers.begin(), headers.end()},
                                                      .body = body,
                                                      .max_bytes = kMaxResponseBytes};
    Context context;
    sdk_context.TryGetValue(kContextKey, context);
    return http_client::Transport(connection_options_)
        .SendRequest(http_request, TRY(http_client::ParseOrigin(http_request.url)), context);
  }

  http::CurlTransport sdk_transport_;
  http_client::TransportOptions connection_options_;
};

// Runs `call` with the deadline and cancellation of `context`, and converts SDK exceptions to
// errors.
template <class Call>
std::invoke_result_t<Call, const SdkContext&> Send(const Context& context, const Call& call) {
  SdkContext sdk_context(std::chrono::system_clock::now() + context.GetRemainingTime());
  const std::stop_callback on_stop(context.stop_token, [&] { sdk_context.Cancel(); });
  try {
    return call(sdk_context.WithValue(kContextKey, Context(context)));
  } catch (const Azure::Core::Credentials::AuthenticationException& auth_error) {
    const std::string detail = ReplaceAll(ReplaceAll(auth_error.what(), "\r", ""), "\n", " ");
    return MakeError(code::kAuthFailed, "Authentication of the service principal failed: " + detail,
                     {"Ask the connection's owner to check its tenant id, client id and secret."});
  } catch (const Azure::Core::RequestFailedException& failure) {
    const int status = static_cast<int>(failure.StatusCode);
    // The service sets an error code on every rejection, so a 400 without one means that the
    // request was corrupted in transit.
    if (status == 400 && failure.ErrorCode.empty()) return MakeStoreError(0, "", "400 Bad Request");
    return MakeStoreError(status, failure.ErrorCode,
                          status == 0 ? failure.what() : failure.Message);
  } catch (const std::exception& failure) {
    return MakeStoreError(0, "", failure.what());
  }
}

Azure::Core::IO::MemoryBodyStream MakeBodyStream(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                           bytes.size());
}

Azure::Storage::ContentHash ComputeContentHash(std::string_view bytes) {
  const std::string digest = ComputeMd5(bytes);
  return {.Value = {digest.begin(), digest.end()}};
}

template <class Options>
Options MakeUploadOptions(const NewObject& object) {
  Options options;
  options.HttpHeaders.ContentType = object.content_type;
  options.Metadata[kChecksumMetadata] = object.recorded_checksum;
  if (object.expected_version == "") {
    options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
  } else if (object.expected_version) {
    options.AccessConditions.IfMatch = Azure::ETag(*object.expected_version);
  }
  return options;
}

// Returns `tag` in quotes. An ETag is unquoted in a listing and quoted in a header.
std::string FormatVersion(const Azure::ETag& tag) {
  return tag.HasValue() ? QuoteByDoubling(ReplaceAll(tag.ToString(), "\"", ""), '"') : "";
}

// `details` is either the details of a listing entry or the properties of a blob.
ObjectInfo MakeObjectInfo(const std::string& key, int64_t size, auto& details) {
  const auto modified = static_cast<std::chrono::system_clock::time_point>(details.LastModified);
  const auto& md5 = details.HttpHeaders.ContentHash.Value;
  return {.key = key,
          .size = static_cast<uint64_t>(size),
          .modified_millis = modified.time_since_epoch() / std::chrono::milliseconds(1),
          .content_type = details.HttpHeaders.ContentType,
          .version = FormatVersion(details.ETag),
          .is_directory = size == 0 && EqualsIgnoringCase(details.Metadata["hdi_isfolder"], "true"),
          .recorded_checksum = details.Metadata[kChecksumMetadata],
          .md5 = EncodeBase64(std::string(md5.begin(), md5.end()))};
}

class BlockUpload final : public MultipartUpload {
 public:
  BlockUpload(blobs::BlockBlobClient blob, NewObject object, size_t part_count)
      : blob_(std::move(blob)), object_(std::move(object)) {
    // The random prefix keeps the block ids distinct from those of other uploads to the same blob.
    const std::string upload_id = GenerateRandomHex(8);
    for (size_t index = 0; index < part_count; ++index) {
      block_ids_.push_back(EncodeBase64(Format("{}{:08}", upload_id, index)));
    }
  }

  Result<> Put(size_t index, std::string_view bytes, const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<> {
      auto body = MakeBodyStream(bytes);
      blob_.StageBlock(block_ids_[index], body,
                       {.TransactionalContentHash = ComputeContentHash(bytes)}, sdk_context);
      return {};
    });
  }

  Result<std::string> Finish(const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<std::string> {
      const auto options = MakeUploadOptions<blobs::CommitBlockListOptions>(object_);
      return FormatVersion(blob_.CommitBlockList(block_ids_, options, sdk_context).Value.ETag);
    });
  }

  // Azure has no abort operation. It deletes uncommitted blocks after a week.
  void Abort(const Context& /*context*/) override {}

 private:
  blobs::BlockBlobClient blob_;
  NewObject object_;
  std::vector<std::string> block_ids_;
};

class AzureBlobStore final : public ObjectStore {
 public:
  explicit AzureBlobStore(blobs::BlobServiceClient service) : service_(std::move(service)) {}

  Result<ObjectPage> ListBuckets(const std::string& token, const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<ObjectPage> {
      blobs::ListBlobContainersOptions options;
      if (!token.empty()) options.ContinuationToken = token;
      const auto listing = service_.ListBlobContainers(options, sdk_context);
      ObjectPage page = {.next_token = listing.NextPageToken.ValueOr("")};
      for (const auto& container : listing.BlobContainers) page.prefixes.push_back(container.Name);
      return page;
    });
  }

  Result<ObjectPage> List(const ObjectName& prefix, const std::string& token, int page_size,
                          const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<ObjectPage> {
      blobs::ListBlobsOptions options = {.PageSizeHint = page_size,
                                         .Include = blobs::Models::ListBlobsIncludeFlags::Metadata};
      if (!prefix.key.empty()) options.Prefix = prefix.key;
      if (!token.empty()) options.ContinuationToken = token;
      auto listing = service_.GetBlobContainerClient(prefix.bucket)
                         .ListBlobsByHierarchy("/", options, sdk_context);
      ObjectPage page = {.prefixes = std::move(listing.BlobPrefixes),
                         .next_token = listing.NextPageToken.ValueOr("")};
      for (auto& blob : listing.Blobs) {
        page.objects.push_back(MakeObjectInfo(blob.Name, blob.BlobSize, blob.Details));
      }
      return page;
    });
  }

  Result<ObjectInfo> HeadObject(const ObjectName& name, const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<ObjectInfo> {
      auto properties = GetBlobClient(name).GetProperties({}, sdk_context).Value;
      return MakeObjectInfo(name.key, properties.BlobSize, properties);
    });
  }

  Result<> Read(const ObjectRange& range, const ByteConsumer& consume,
                const Context& context) override {
    constexpr uint64_t kBufferBytes = 512 << 10;
    return Send(context, [&](const SdkContext& sdk_context) -> Result<> {
      const auto offset = static_cast<int64_t>(range.offset);
      blobs::DownloadBlobOptions options;
      options.Range = {.Offset = offset, .Length = static_cast<int64_t>(range.length)};
      options.AccessConditions.IfMatch = Azure::ETag(range.version);
      // `blob` must outlive the body stream, which uses it to resume after a disconnect.
      const blobs::BlockBlobClient blob = GetBlobClient(range.name);
      const auto download = blob.Download(options, sdk_context).Value;
      if (download.ContentRange.Offset != offset) {
        return MakeError(
            code::kTransferFailed,
            Format("The store ignored the range request: expected offset {}, received {}.", offset,
                   download.ContentRange.Offset));
      }
      std::vector<uint8_t> buffer(std::min(kBufferBytes, range.length));
      while (const size_t read_count =
                 download.BodyStream->Read(buffer.data(), buffer.size(), sdk_context)) {
        TRY(consume({reinterpret_cast<const char*>(buffer.data()), read_count}));
      }
      return {};
    });
  }

  Result<std::string> Put(const NewObject& object, std::string_view bytes,
                          const Context& context) override {
    return Send(context, [&](const SdkContext& sdk_context) -> Result<std::string> {
      auto options = MakeUploadOptions<blobs::UploadBlockBlobOptions>(object);
      options.TransactionalContentHash = ComputeContentHash(bytes);
      auto body = MakeBodyStream(bytes);
      return FormatVersion(
          GetBlobClient(object.name).Upload(body, options, sdk_context).Value.ETag);
    });
  }

  Result<std::unique_ptr<MultipartUpload>> BeginUpload(const NewObject& object, size_t part_count,
                                                       const Context& /*context*/) override {
    return std::make_unique<BlockUpload>(GetBlobClient(object.name), object, part_count);
  }

 private:
  blobs::BlockBlobClient GetBlobClient(const ObjectName& name) const {
    return service_.GetBlobContainerClient(name.bucket).GetBlockBlobClient(name.key);
  }

  blobs::BlobServiceClient service_;
};

Result<blobs::BlobServiceClient> CreateServiceClient(StoreSettings& settings) {
  http::CurlTransportOptions transport;
  transport.CAInfo = settings["ca_file"];
  transport.NoSignal = true;
  transport.EnableCurlSslCaching = false;  // The SDK leaks that cache with each connection.
  transport.ConnectionTimeout = std::chrono::seconds(kStoreConnectTimeoutSeconds);
  blobs::BlobClientOptions options;
  options.ApiVersion = kApiVersion;
  options.Retry.MaxRetries = 0;
  options.Transport.Transport = std::make_shared<Transport>(transport);

  const std::string& account = settings["account_name"];
  const std::string url = settings["endpoint"].empty()
                              ? Format("https://{}.blob.core.windows.net", account)
                              : settings["endpoint"];
  const std::string secret(TrimWhitespace(settings["secret"]));
  if (!settings["client_id"].empty()) {
    Azure::Identity::ClientSecretCredentialOptions credential_options;
    credential_options.AuthorityHost = settings["login_url"];
    credential_options.Transport = options.Transport;
    return blobs::BlobServiceClient(
        url,
        std::make_shared<Azure::Identity::ClientSecretCredential>(
            settings["tenant_id"], settings["client_id"], secret, credential_options),
        options);
  }
  if (secret.contains("sig=")) {
    // `secret` may be a complete SAS URL; only its query string is used.
    return blobs::BlobServiceClient(url + "?" + secret.substr(secret.find('?') + 1), options);
  }
  if (!DecodeBase64(secret)) {
    return MakeError(
        code::kAuthFailed, "The secret is neither an account key nor a SAS token.",
        {"Enter the key or the token alone, or set client_id for a service principal."});
  }
  return blobs::BlobServiceClient(
      url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account, secret), options);
}

}  // namespace
}  // namespace penstock

void PenstockOpenStore(penstock::StoreSettings& settings,
                       penstock::Result<std::unique_ptr<penstock::ObjectStore>>& store) {
  using namespace penstock;
  store = Send({}, [&](const SdkContext&) -> Result<std::unique_ptr<ObjectStore>> {
    return std::make_unique<AzureBlobStore>(TRY(CreateServiceClient(settings)));
  });
}
