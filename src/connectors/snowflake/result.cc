#include "connectors/snowflake/result.h"

#include <zlib.h>

#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"
#include "connectors/snowflake/account.h"
#include "connectors/snowflake/arrow_rows.h"
#include "connectors/snowflake/types.h"
#include "crypto/digest.h"
#include "http_client/ordered_fetch.h"

namespace penstock::connectors::snowflake {
namespace {

constexpr size_t kParallelChunks = 4;
// A `statementTypeId` below this one is a query. EXPLAIN, SHOW, DESCRIBE and LIST are not.
constexpr int64_t kFirstNonQueryStatementType = 0x2000;

// Some storage services send a chunk's gzip bytes without a Content-Encoding header.
Result<std::string> DecompressChunk(std::string body) {
  if (!body.starts_with("\x1f\x8b")) return body;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(body.data()),
                  .avail_in = static_cast<uInt>(body.size())};
  int status = inflateInit2(&stream, MAX_WBITS + 16);
  const ScopeExit release([&] { inflateEnd(&stream); });
  std::string chunk;
  std::array<char, 64 << 10> block;
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    const size_t size = block.size() - stream.avail_out;
    if (size > kMaxChunkBytes - chunk.size()) {
      return MakeError(code::kLimitExceeded,
                       Format("A chunk of Snowflake's result is larger than {}.",
                              FormatByteSize(kMaxChunkBytes)));
    }
    chunk.append(block.data(), size);
  }
  if (status != Z_STREAM_END)
    return http_client::MakeBadReplyError(kServiceName, "sent a chunk with invalid gzip data");
  return chunk;
}

// Returns the headers that carry the key with which the storage service decrypts the chunks.
http_client::KeyValuePairs GetChunkHeaders(const http_client::Node& data) {
  http_client::KeyValuePairs headers;
  data["chunkHeaders"].ForEachMember([&](std::string_view name, const http_client::Node& value) {
    if (IsAlphanumeric(name, "-_")) headers.emplace_back(name, value.text());
  });
  if (const std::string_view key = data["qrmk"].text(); headers.empty() && !key.empty()) {
    headers.emplace_back("x-amz-server-side-encryption-customer-algorithm", "AES256");
    headers.emplace_back("x-amz-server-side-encryption-customer-key", key);
  }
  return headers;
}

// A query's JSON result has about 10 significant digits of each FLOAT.
Result<> CheckJsonIsExact(const http_client::Node& data, const Json& row_type) {
  if (ParseNumber(data["statementTypeId"].text()) >= kFirstNonQueryStatementType) return {};
  for (const Json& column : row_type) {
    const LogicalType type = ParseLogicalType(GetString(column, "type"));
    if (type != LogicalType::kReal && type != LogicalType::kVector) continue;
    return MakeError(
        http_client::kBadReply,
        Format("Snowflake sent the result as JSON although Arrow was requested, and JSON "
               "does not hold the {} column \"{}\" exactly.",
               type == LogicalType::kReal ? "FLOAT" : "VECTOR", GetString(column, "name")),
        {"Cast the column to another type in the query, or ask Snowflake's support to "
         "enable Arrow results for the account."});
  }
  return {};
}

class ResultReader {
 public:
  ResultReader(const http_client::Node& data, BatchSink& sink, std::optional<uint64_t> row_limit,
               const Context& context)
      : data_(data),
        row_type_(data["rowtype"].ToJson()),
        is_arrow_(EqualsIgnoringCase(data["queryResultFormat"].text(), "arrow")),
        writer_(kServiceName, http_client::RowLayout::kArrays, sink, row_limit, context),
        context_(context) {}

  Result<std::vector<std::string>> ReadAll(http_client::Client& client) {
    const auto total = ParseNumber<uint64_t>(data_["total"].text());
    if (!row_type_.is_array() || row_type_.empty() || !total) {
      return http_client::MakeBadReplyError(kServiceName,
                                            "sent a result without `rowtype` or `total`");
    }
    if (!is_arrow_ && *total > 0) TRY(CheckJsonIsExact(data_, row_type_));
    for (const Json& column : row_type_) {
      writer_.AddColumn(GetString(column, "name"),
                        GetWireType(ParseLogicalType(GetString(column, "type")), column));
    }
    TRY(AddInlineRows());
    if (!writer_.is_full()) TRY(DownloadChunks(client));
    return writer_.Finish(total);
  }

 private:
  Result<> AddInlineRows() {
    if (!is_arrow_) return writer_.AddRows(data_["rowset"]);
    const std::optional<std::string> stream = DecodeBase64(data_["rowsetBase64"].text());
    if (!stream)
      return http_client::MakeBadReplyError(kServiceName,
                                            "sent a `rowsetBase64` that is not base64");
    return AddArrowRows(*stream, row_type_, writer_);
  }

  Result<> AddChunkRows(std::string body) {
    const std::string chunk = TRY(DecompressChunk(std::move(body)));
    if (is_arrow_) return AddArrowRows(chunk, row_type_, writer_);
    // A JSON chunk is its rows separated by commas, without the enclosing brackets.
    return writer_.AddRows(*TRY(chunk_parser_.Parse("[" + chunk + "]", kServiceName)));
  }

  Result<> DownloadChunks(http_client::Client& client) {
    std::vector<const http_client::Node*> chunks;
    for (const http_client::Node& chunk : data_["chunks"]) chunks.push_back(&chunk);
    const http_client::KeyValuePairs headers = GetChunkHeaders(data_);
    const auto create_request = [&](size_t index) {
      return http_client::Request{.url = std::string((*chunks[index])["url"].text()),
                                  .headers = headers,
                                  .is_signed_url = true,
                                  .max_bytes = kMaxChunkBytes};
    };
    bool is_download_error = true;
    const auto add_chunk = [&](size_t index, http_client::Response response) -> Result<bool> {
      is_download_error = false;
      const uint64_t first_row = writer_.row_count();
      TRY(AddChunkRows(std::move(response.body)));
      if (writer_.is_full()) return false;
      const std::string_view expected = (*chunks[index])["rowCount"].text();
      if (ParseNumber<uint64_t>(expected) != writer_.row_count() - first_row) {
        return http_client::MakeBadReplyError(
            kServiceName, Format("sent {} rows in chunk {}, whose `rowCount` is {}",
                                 writer_.row_count() - first_row, index, expected));
      }
      is_download_error = true;
      return true;
    };
    Result<> outcome = http_client::FetchInOrder(client, chunks.size(), kParallelChunks,
                                                 create_request, add_chunk, context_);
    if (outcome || !is_download_error || !context_.CheckActive()) return outcome;
    outcome.error().message.insert(0, "Cannot download a result chunk from cloud storage. ");
    outcome.error().next_actions = {
        "Run the query again. If it fails the same way, ask the connection's owner to allow this "
        "machine to reach the STAGE hosts that SYSTEM$ALLOWLIST() lists."};
    return outcome;
  }

  const http_client::Node& data_;
  const Json row_type_;
  const bool is_arrow_;
  http_client::RowWriter writer_;
  http_client::JsonPage chunk_parser_;
  const Context& context_;
};

}  // namespace

Result<std::vector<std::string>> ReadResult(http_client::Client& client,
                                            const http_client::Node& data, BatchSink& sink,
                                            std::optional<uint64_t> row_limit,
                                            const Context& context) {
  return ResultReader(data, sink, row_limit, context).ReadAll(client);
}

}  // namespace penstock::connectors::snowflake
