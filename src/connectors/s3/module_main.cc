// Implements `ObjectStore` for S3 with the AWS SDK.

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentials.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/http/standard/StandardHttpResponse.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListBucketsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include "base/format.h"
#include "base/handle.h"
#include "base/mutex.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "storage/object_store.h"

namespace penstock {
namespace {

namespace http = Aws::Http;
namespace model = Aws::S3::Model;
using Aws::S3::S3Client;

// The context of this thread's current call. The SDK runs each request on the calling thread.
thread_local const Context* current_context = nullptr;

class HttpClient final : public http::CurlHttpClient {
 public:
  using CurlHttpClient::CurlHttpClient;

  // Blocks requests that the SDK initiates itself, such as an instance metadata probe.
  std::shared_ptr<http::HttpResponse> MakeRequest(
      const std::shared_ptr<http::HttpRequest>& request,
      Aws::Utils::RateLimits::RateLimiterInterface* read_limiter,
      Aws::Utils::RateLimits::RateLimiterInterface* write_limiter) const override {
    if (current_context) return CurlHttpClient::MakeRequest(request, read_limiter, write_limiter);
    auto cancelled_response = std::make_shared<http::Standard::StandardHttpResponse>(request);
    cancelled_response->SetClientErrorType(Aws::Client::CoreErrors::USER_CANCELLED);
    return cancelled_response;
  }

 private:
  static int ShouldStop(void* /*unused*/, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return current_context && !current_context->CheckActive();
  }

  void OverrideOptionsOnConnectionHandle(CURL* curl) const override {
    constexpr long kBufferBytes = 512 << 10;
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);  // "." is an ordinary segment of a key.
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &ShouldStop);
  }
};

class HttpFactory final : public http::HttpClientFactory {
 public:
  std::shared_ptr<http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& configuration) const override {
    return std::make_shared<HttpClient>(configuration);
  }
  std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const Aws::String& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(http::URI(uri), method, streams);
  }
  std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const http::URI& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }
  void InitStaticState() override { HttpClient::InitGlobalState(); }
};

void InitializeSdk() {
  Aws::SDKOptions options;
  options.httpOptions.httpClientFactory_create_fn = [] { return std::make_shared<HttpFactory>(); };
  options.httpOptions.preservePathSeparators = true;
  options.httpOptions.compliantRfc3986Encoding = true;
  // Only the SDK's CRT HTTP client uses these. The defaults would start threads and load every CA.
  options.ioOptions.clientBootstrap_create_fn = [] { return nullptr; };
  options.ioOptions.tlsConnectionOptions_create_fn = [] { return nullptr; };
  Aws::InitAPI(options);
}

// Streams an object's bytes to `consume`, and buffers an error body for the SDK to parse.
class BodyBuffer final : public std::stringbuf {
 public:
  BodyBuffer(const ObjectRange& range, const ByteConsumer& consume)
      : range_(range), consume_(consume) {}

  void HandleHeaders(const http::HttpResponse& response) {
    const int status = static_cast<int>(response.GetResponseCode());
    is_object_ = status / 100 == 2;
    str("");
    if (status == 200 && range_.offset > 0) {
      result_ =
          MakeError(code::kTransferFailed,
                    Format("The store ignored the range request for offset {}: expected status "
                           "206, received 200.",
                           range_.offset));
    }
  }
  const Result<>& result() const { return result_; }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    if (!is_object_) return std::stringbuf::xsputn(bytes, count);
    if (result_) result_ = consume_({bytes, static_cast<size_t>(count)});
    return result_ ? count : 0;
  }

  const ObjectRange& range_;
  const ByteConsumer& consume_;
  bool is_object_ = false;
  Result<> result_;
};

// A request body stream that reads `bytes` without copying them.
class MemoryBody final : public Aws::IOStream {
 public:
  explicit MemoryBody(std::string_view bytes)
      : Aws::IOStream(nullptr),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

template <class Request>
Request MakeObjectRequest(const ObjectName& name) {
  Request request;
  request.SetBucket(name.bucket);
  request.SetKey(name.key);
  return request;
}

void SetBody(auto& request, std::string_view bytes) {
  request.SetBody(std::make_shared<MemoryBody>(bytes));
  request.SetContentLength(std::ssize(bytes));
  request.SetContentMD5(EncodeBase64(ComputeMd5(bytes)));
}

void SetObjectMetadata(auto& request, const NewObject& object) {
  request.SetContentType(object.content_type);
  request.AddMetadata(kChecksumMetadata, object.recorded_checksum);
}

// Retries without the precondition if an S3-compatible store does not implement conditional writes.
// In that case the existence check before the upload is the only protection.
auto WriteConditionally(const auto& request, const NewObject& object, const auto& write) {
  if (!object.expected_version) return write(request);
  auto conditional = request;
  object.expected_version->empty() ? conditional.SetIfNoneMatch("*")
                                   : conditional.SetIfMatch(*object.expected_version);
  auto result = write(conditional);
  const bool is_unsupported = !result.IsSuccess() && result.GetError().GetResponseCode() ==
                                                         http::HttpResponseCode::NOT_IMPLEMENTED;
  if (is_unsupported) return write(request);
  return result;
}

std::string FindOrEmpty(const auto& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

// An ETag is the MD5 only for a single-part object that is not encrypted with a customer's key.
// rclone records the MD5 of a multipart object in its metadata.
std::string GetObjectMd5(const model::HeadObjectResult& head) {
  const auto encryption = head.GetServerSideEncryption();
  const bool is_etag_md5 = (encryption == model::ServerSideEncryption::NOT_SET ||
                            encryption == model::ServerSideEncryption::AES256) &&
                           head.GetSSECustomerAlgorithm().empty();
  const auto digest = DecodeHex(ReplaceAll(head.GetETag(), "\"", ""));
  return is_etag_md5 && digest ? EncodeBase64(*digest)
                               : FindOrEmpty(head.GetMetadata(), "md5chksum");
}

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(StoreSettings settings) : settings_(std::move(settings)) {}

  // Sends a request to the region of `bucket`. If an error response names a different region,
  // retries once in that region.
  template <class Call, class Outcome = std::invoke_result_t<Call, S3Client&>>
  auto Send(const std::string& bucket, const Context& context, const Call& call)
      -> Result<std::decay_t<decltype(std::declval<Outcome>().GetResult())>> {
    for (bool is_redirected = false;; is_redirected = true) {
      S3Client& client = GetClient(bucket);
      current_context = &context;
      const ScopeExit reset([] { current_context = nullptr; });
      Outcome result = call(client);
      if (result.IsSuccess()) return result.GetResultWithOwnership();
      const auto& error = result.GetError();
      if (!is_redirected && UpdateBucketRegion(bucket, FindOrEmpty(error.GetResponseHeaders(),
                                                                   "x-amz-bucket-region")))
        continue;
      // The SDK prepends this text to the message of an unrecognized error.
      const std::string sdk_prefix =
          Format("Unable to parse ExceptionName: {} Message: ", error.GetExceptionName());
      const bool is_network_error = error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION;
      return MakeStoreError(
          is_network_error ? 0 : std::max(0, static_cast<int>(error.GetResponseCode())),
          error.GetExceptionName(), ReplaceAll(error.GetMessage(), sdk_prefix, ""));
    }
  }

  Result<ObjectPage> ListBuckets(const std::string& token, const Context& context) override {
    model::ListBucketsRequest request;
    if (!token.empty()) request.SetContinuationToken(token);
    const auto listing =
        TRY(Send("", context, [&](S3Client& s3) { return s3.ListBuckets(request); }));
    ObjectPage page = {.next_token = listing.GetContinuationToken()};
    for (const auto& bucket : listing.GetBuckets()) page.prefixes.push_back(bucket.GetName());
    return page;
  }

  Result<ObjectPage> List(const ObjectName& prefix, const std::string& token, int page_size,
                          const Context& context) override {
    model::ListObjectsV2Request request;
    request.WithBucket(prefix.bucket).WithPrefix(prefix.key).WithDelimiter("/");
    // URL encoding is required because XML cannot represent every character of a key.
    request.WithMaxKeys(page_size).WithEncodingType(model::EncodingType::url);
    if (!token.empty()) request.SetContinuationToken(token);
    const auto listing =
        TRY(Send(prefix.bucket, context, [&](S3Client& s3) { return s3.ListObjectsV2(request); }));
    const auto decode_key = [&](const std::string& key) {
      const bool is_encoded = listing.GetEncodingType() == model::EncodingType::url;
      return is_encoded ? PercentDecode(ReplaceAll(key, "+", " ")) : key;
    };
    ObjectPage page = {.next_token = listing.GetNextContinuationToken(),
                       .is_truncated = listing.GetIsTruncated()};
    for (const auto& item : listing.GetCommonPrefixes()) {
      page.prefixes.push_back(decode_key(item.GetPrefix()));
    }
    for (const auto& item : listing.GetContents()) {
      page.objects.push_back({.key = decode_key(item.GetKey()),
                              .size = static_cast<uint64_t>(item.GetSize()),
                              .modified_millis = item.GetLastModified().Millis(),
                              .version = item.GetETag()});
    }
    return page;
  }

  Result<ObjectInfo> HeadObject(const ObjectName& name, const Context& context) override {
    auto request = MakeObjectRequest<model::HeadObjectRequest>(name);
    request.SetChecksumMode(model::ChecksumMode::ENABLED);
    const auto head =
        TRY(Send(name.bucket, context, [&](S3Client& s3) { return s3.HeadObject(request); }));
    ObjectInfo info = {.key = name.key,
                       .size = static_cast<uint64_t>(head.GetContentLength()),
                       .modified_millis = head.GetLastModified().Millis(),
                       .content_type = head.GetContentType(),
                       .version = head.GetETag(),
                       .recorded_checksum = FindOrEmpty(head.GetMetadata(), kChecksumMetadata),
                       .crc64nvme = head.GetChecksumCRC64NVME(),
                       .md5 = GetObjectMd5(head)};
    // For a multipart object, these may be composite checksums of the part checksums.
    if (head.GetChecksumType() == model::ChecksumType::FULL_OBJECT || !info.version.contains('-')) {
      info.crc32c = head.GetChecksumCRC32C();
      info.crc32 = head.GetChecksumCRC32();
    }
    return info;
  }

  Result<> Read(const ObjectRange& range, const ByteConsumer& consume,
                const Context& context) override {
    BodyBuffer body(range, consume);
    auto request = MakeObjectRequest<model::GetObjectRequest>(range.name);
    request.SetRange(Format("bytes={}-{}", range.offset, range.offset + range.length - 1));
    if (!range.version.empty()) request.SetIfMatch(range.version);
    request.SetHeadersReceivedEventHandler(
        [&](const http::HttpRequest*, http::HttpResponse* response) {
          body.HandleHeaders(*response);
        });
    request.SetResponseStreamFactory([&] { return Aws::New<Aws::IOStream>("body", &body); });
    const auto get_result =
        Send(range.name.bucket, context, [&](S3Client& s3) { return s3.GetObject(request); });
    if (!get_result && body.result()) return std::unexpected(get_result.error());
    return body.result();
  }

  Result<std::string> Put(const NewObject& object, std::string_view bytes,
                          const Context& context) override {
    auto request = MakeObjectRequest<model::PutObjectRequest>(object.name);
    SetObjectMetadata(request, object);
    const auto put_object = [&](S3Client& s3) {
      return WriteConditionally(request, object, [&](model::PutObjectRequest put_request) {
        SetBody(put_request, bytes);
        return s3.PutObject(put_request);
      });
    };
    return TRY(Send(object.name.bucket, context, put_object)).GetETag();
  }

  Result<std::unique_ptr<MultipartUpload>> BeginUpload(const NewObject& object, size_t part_count,
                                                       const Context& context) override;

 private:
  bool UpdateBucketRegion(const std::string& bucket, const std::string& region) {
    const MutexLock lock(mutex_);
    if (region.empty() || !IsAlphanumeric(region, "-")) return false;
    return std::exchange(GetBucketRegion(bucket), region) != region;
  }

  std::string& GetBucketRegion(const std::string& bucket) REQUIRES(mutex_) {
    return regions_.try_emplace(bucket, settings_["region"]).first->second;
  }

  S3Client& GetClient(const std::string& bucket) {
    const MutexLock lock(mutex_);
    const std::string& region = GetBucketRegion(bucket);
    auto& client = clients_[region];
    if (client) return *client;

    // Every value that the SDK would take from the environment or a profile is set here.
    Aws::S3::S3ClientConfiguration configuration({.shouldDisableIMDS = true});
    const std::string& endpoint = settings_["endpoint"];
    const std::string& addressing = settings_["addressing"];
    configuration.region = region;
    configuration.endpointOverride = !endpoint.empty()
                                         ? endpoint
                                         : Format("https://s3.{}.amazonaws.com{}", region,
                                                  region.starts_with("cn-") ? ".cn" : "");
    configuration.useVirtualAddressing =
        addressing == "virtual" || (addressing == "auto" && endpoint.empty());
    configuration.useFIPS = configuration.useDualStack = false;
    configuration.authPreferences.clear();
    configuration.disableS3ExpressAuth = true;
    configuration.allowSystemProxy = true;
    configuration.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
    configuration.caFile = settings_["ca_file"];
    configuration.connectTimeoutMs = kStoreConnectTimeoutSeconds * 1000L;
    configuration.requestTimeoutMs = kStoreStallTimeoutSeconds * 1000L;
    configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
    // Content-MD5 protects the payload. Many S3-compatible stores reject the newer checksums.
    configuration.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
    configuration.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                                    Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
    const Aws::Auth::AWSCredentials credentials(
        settings_["access_key_id"], settings_["secret_access_key"], settings_["session_token"]);
    client = std::make_unique<S3Client>(credentials, nullptr, configuration);
    return *client;
  }

  Mutex mutex_;
  StoreSettings settings_ GUARDED_BY(mutex_);
  std::map<std::string, std::string> regions_ GUARDED_BY(mutex_);                // Keyed by bucket.
  std::map<std::string, std::unique_ptr<S3Client>> clients_ GUARDED_BY(mutex_);  // Keyed by region.
};

class S3MultipartUpload final : public MultipartUpload {
 public:
  S3MultipartUpload(S3Store& store, NewObject object, std::string id, size_t parts)
      : store_(store), object_(std::move(object)), id_(std::move(id)), parts_(parts) {}

  Result<> Put(size_t index, std::string_view bytes, const Context& context) override {
    const int number = static_cast<int>(index + 1);
    auto request = MakeUploadRequest<model::UploadPartRequest>();
    request.SetPartNumber(number);
    const auto part = TRY(store_.Send(object_.name.bucket, context, [&](S3Client& s3) {
      SetBody(request, bytes);
      return s3.UploadPart(request);
    }));
    parts_[index].WithPartNumber(number).WithETag(part.GetETag());
    return {};
  }

  Result<std::string> Finish(const Context& context) override {
    auto request = MakeUploadRequest<model::CompleteMultipartUploadRequest>();
    request.SetMultipartUpload(model::CompletedMultipartUpload().WithParts(parts_));
    const auto complete_upload = [&](S3Client& s3) {
      return WriteConditionally(request, object_, [&](const auto& complete_request) {
        return s3.CompleteMultipartUpload(complete_request);
      });
    };
    return TRY(store_.Send(object_.name.bucket, context, complete_upload)).GetETag();
  }

  void Abort(const Context& context) override {
    std::ignore = store_.Send(object_.name.bucket, context, [&](S3Client& s3) {
      return s3.AbortMultipartUpload(MakeUploadRequest<model::AbortMultipartUploadRequest>());
    });
  }

 private:
  template <class RequestType>
  RequestType MakeUploadRequest() const {
    return MakeObjectRequest<RequestType>(object_.name).WithUploadId(id_);
  }

  S3Store& store_;
  NewObject object_;
  std::string id_;
  std::vector<model::CompletedPart> parts_;
};

Result<std::unique_ptr<MultipartUpload>> S3Store::BeginUpload(const NewObject& object,
                                                              size_t part_count,
                                                              const Context& context) {
  auto request = MakeObjectRequest<model::CreateMultipartUploadRequest>(object.name);
  SetObjectMetadata(request, object);
  const auto response = TRY(Send(object.name.bucket, context,
                                 [&](S3Client& s3) { return s3.CreateMultipartUpload(request); }));
  return std::make_unique<S3MultipartUpload>(*this, object, response.GetUploadId(), part_count);
}

}  // namespace
}  // namespace penstock

void PenstockOpenStore(penstock::StoreSettings& settings,
                       penstock::Result<std::unique_ptr<penstock::ObjectStore>>& store) {
  static std::once_flag sdk_init_flag;
  std::call_once(sdk_init_flag, penstock::InitializeSdk);
  store = std::make_unique<penstock::S3Store>(settings);
}
