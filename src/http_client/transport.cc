#include "http_client/transport.h"

#include <curl/curl.h>

#include <optional>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"

namespace penstock::http_client {
namespace {

constexpr long kConnectTimeoutSeconds = 20;
// Longer than the long-poll timeout of any supported service.
constexpr long kIdleTimeoutSeconds = 300;

using CurlStringList = Handle<curl_slist, curl_slist_free_all>;

struct Transfer {
  const AttemptRequest& request;
  Response response;
  std::optional<Error> failure;
  bool is_stopped_by_sink = false;
};

size_t HandleHeaderLine(char* data, size_t /*item_size*/, size_t size, void* user_data) {
  Response& response = static_cast<Transfer*>(user_data)->response;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    response.headers.clear();
    response.status = ParseNumber<int>(line.substr(line.find(' ') + 1, 3)).value_or(0);
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    response.headers[ToLower(line.substr(0, colon))] = TrimWhitespace(line.substr(colon + 1));
  }
  return size;
}

size_t HandleBodyChunk(char* data, size_t /*item_size*/, size_t size, void* user_data) {
  Transfer& transfer = *static_cast<Transfer*>(user_data);
  Response& response = transfer.response;
  if (transfer.request.sink && response.ok()) {
    Result<bool> should_continue = transfer.request.sink(response, {data, size});
    if (!should_continue) transfer.failure = should_continue.error();
    transfer.is_stopped_by_sink = should_continue && !*should_continue;
    return should_continue && *should_continue ? size : CURL_WRITEFUNC_ERROR;
  }
  if (size > transfer.request.max_bytes - response.body.size()) {
    transfer.failure =
        MakeError(code::kLimitExceeded, Format("The server's reply is larger than {}.",
                                               FormatByteSize(transfer.request.max_bytes)))
            .error();
    return CURL_WRITEFUNC_ERROR;
  }
  response.body.append(data, size);
  return size;
}

Result<CurlStringList> BuildHeaderList(const KeyValuePairs& headers) {
  // Without an empty Expect, libcurl spends a round trip before each large body.
  CurlStringList list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : headers) {
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return MakeError(
          code::kInvalidSettings,
          Format("The value for the header {} contains a line break or a NUL byte.", name));
    }
    curl_slist_append(list.get(), (name + ": " + value).c_str());
  }
  return list;
}

void ConfigureTls(CURL* easy, const net::TlsOptions& tls) {
  curl_easy_setopt(easy, CURLOPT_CAINFO,
                   (tls.ca_file.empty() ? net::GetSystemCaFile() : tls.ca_file).c_str());
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls.IsVerificationEnabled() ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls.mode == net::TlsMode::kVerifyFull ? 2L : 0L);
  if (tls.certificate_file.empty()) return;
  curl_easy_setopt(easy, CURLOPT_SSLCERT, tls.certificate_file.c_str());
  curl_easy_setopt(easy, CURLOPT_SSLKEY, tls.key_file.c_str());
}

void ConfigureRequest(CURL* easy, const TransportOptions& options, const Origin& origin,
                      Transfer& transfer) {
  static const std::string kUserAgent = Format("Penstock/{}", GetVersion());
  const AttemptRequest& request = transfer.request;
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_IGNORED));
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, kUserAgent.c_str());
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L << 10);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, kIdleTimeoutSeconds);
  // A proxy from the environment is used only for https requests to a remote host.
  if (!origin.is_https || origin.is_loopback || !options.connect_to.empty()) {
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
  }
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);

  if (origin.is_https) ConfigureTls(easy, options.tls);
  if (!options.aws_scope.empty()) {
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 0L);  // libcurl's SigV4 rejects this option.
    curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, options.aws_scope.c_str());
    curl_easy_setopt(easy, CURLOPT_USERPWD, options.aws_key.c_str());
  }

  if (!request.sink) curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
  if (request.method != "GET" && request.method != "DELETE") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.empty() ? "" : &request.body.front());
  }
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, HandleHeaderLine);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, HandleBodyChunk);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
}

Result<CURLcode> RunTransfer(CURLM* multi, CURL* easy, const Context& context) {
  curl_multi_add_handle(multi, easy);
  const ScopeExit remove_handle([&] { curl_multi_remove_handle(multi, easy); });
  const std::stop_callback on_stop(context.stop_token, [multi] { curl_multi_wakeup(multi); });
  while (true) {
    TRY(context.CheckActive());
    int count = 0;
    if (const CURLMcode status = curl_multi_perform(multi, &count); status != CURLM_OK) {
      return MakeError(code::kInternal, curl_multi_strerror(status));
    }
    if (const CURLMsg* message = curl_multi_info_read(multi, &count)) return message->data.result;
    curl_multi_poll(multi, nullptr, 0, static_cast<int>(context.GetRemainingTime().count()),
                    nullptr);
  }
}

std::unexpected<Error> MakeNetworkError(CURL* easy, CURLcode status, const char* detail,
                                        const Origin& origin) {
  const std::string cause = RedactUrls(*detail ? detail : curl_easy_strerror(status));
  if (status == CURLE_PEER_FAILED_VERIFICATION || status == CURLE_SSL_CACERT_BADFILE) {
    return MakeError(kTlsFailed,
                     Format("The certificate of {} was not accepted: {}", origin.text, cause),
                     {"Check the address, and that the certificate's authority is trusted."});
  }
  auto failure =
      MakeError(code::kUnreachable, Format("The request to {} failed: {}", origin.text, cause),
                {"Check the connection's address, and that this machine can reach it."});
  long sent_bytes = 0;
  curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &sent_bytes);
  failure.error().retryable = sent_bytes == 0;
  return failure;
}

}  // namespace

std::string Response::GetHeader(std::string_view lowercase_name) const {
  const auto it = headers.find(lowercase_name);
  return it == headers.end() ? std::string() : it->second;
}

Json Response::ParseJsonOrNull() const { return ParseJson(body).value_or(nullptr); }

// Uses the multi interface, because only `curl_multi_wakeup` can interrupt a transfer immediately.
struct Transport::Handles {
  CurlStringList connect_to;
  Handle<CURLM, curl_multi_cleanup> multi{curl_multi_init()};
  Handle<CURL, curl_easy_cleanup> easy{curl_easy_init()};
};

Transport::Transport(TransportOptions options) : options_(std::move(options)) {
  [[maybe_unused]] static const CURLcode kInitResult = curl_global_init(CURL_GLOBAL_DEFAULT);
  handles_ = std::make_unique<Handles>();
  if (options_.connect_to.empty()) return;
  handles_->connect_to.reset(curl_slist_append(nullptr, ("::" + options_.connect_to).c_str()));
}

Transport::~Transport() = default;

Result<Response> Transport::SendRequest(const AttemptRequest& request, const Origin& origin,
                                        const Context& context) {
  CURL* easy = handles_->easy.get();
  const CurlStringList headers = TRY(BuildHeaderList(request.headers));
  Transfer transfer{.request = request};
  char detail[CURL_ERROR_SIZE] = "";
  const ScopeExit reset_handle([easy] { curl_easy_reset(easy); });
  ConfigureRequest(easy, options_, origin, transfer);
  curl_easy_setopt(easy, CURLOPT_CONNECT_TO, handles_->connect_to.get());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail);

  const CURLcode status = TRY(RunTransfer(handles_->multi.get(), easy, context));
  if (transfer.failure) return std::unexpected(*std::move(transfer.failure));
  if (status != CURLE_OK && !transfer.is_stopped_by_sink) {
    return MakeNetworkError(easy, status, detail, origin);
  }
  return std::move(transfer.response);
}

}  // namespace penstock::http_client
