#include "engine/protocol/channel.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "columnar/json_encoder.h"
#include "results/table_buffer.h"

namespace penstock::engine {
namespace {

// Returns the bytes that an engine sends for the single row ["é", null].
std::string BuildSampleResponse() {
  Batch batch;
  batch.fields.push_back({"v", Column(MakeListType({TypeId::kText}))});
  Column& list = batch.fields[0].column;
  list.child().AppendBytes("é");
  list.child().AppendNull();
  list.FinishNestedValue();
  auto [broker_socket, engine_socket] = CreateSocketPair().value();
  {
    Channel channel(std::move(engine_socket));
    EXPECT_TRUE(channel.SendRows(batch));
    EXPECT_TRUE(channel.Send({{"success", true}}));
  }
  return ReadAll(broker_socket.get(), 1 << 20, "the frames").value();
}

Result<std::string> DecodeResponse(std::string_view bytes) {
  auto [broker_socket, engine_socket] = CreateSocketPair().value();
  TRY(WriteAll(engine_socket.get(), bytes));
  engine_socket = Fd();
  TableBuffer buffer;
  TRY(Channel(std::move(broker_socket)).Receive(&buffer));
  std::string json;
  for (const Batch& batch : buffer.batches()) {
    for (size_t row = 0; row < batch.row_count(); ++row) {
      AppendJsonValue(batch.fields[0].column, row, json);
    }
  }
  return json;
}

TEST(Channel, TransfersRows) {
  EXPECT_EQ(DecodeResponse(BuildSampleResponse()).value(), "[\"é\",null]");
}

TEST(Channel, RejectsTruncatedResponse) {
  const std::string response = BuildSampleResponse();
  for (size_t size = 0; size < response.size(); ++size) {
    EXPECT_EQ(DecodeResponse(response.substr(0, size)).error().code, kEngineFailed) << size;
  }
}

TEST(Channel, CorruptedByteNeverProducesInvalidRows) {
  const std::string response = BuildSampleResponse();
  size_t rejected_count = 0;
  for (size_t offset = 0; offset < response.size(); ++offset) {
    std::string corrupted = response;
    corrupted[offset] ^= '\x80';
    const auto json = DecodeResponse(corrupted);
    rejected_count += !json;
    if (json && !json->empty()) {
      EXPECT_TRUE(ParseJson(*json)) << offset;
    }
  }
  EXPECT_GT(rejected_count, response.size() / 2);
}

}  // namespace
}  // namespace penstock::engine
