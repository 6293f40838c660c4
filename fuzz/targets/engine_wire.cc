// Input: the fields as JSON, `~`, one byte for the row count, then the packed columns.

#include "engine/protocol/channel.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

struct CheckingSink final : BatchSink {
  Result<> Write(Batch& batch) override {
    RequireValidBatch(batch);
    batch = batch.CloneEmpty();
    return {};
  }
};

std::string EncodeWord(uint64_t number) {
  return {reinterpret_cast<char*>(&number), sizeof number};
}

std::string EncodeFrame(uint64_t kind, std::string_view payload) {
  return (EncodeWord(kind) + EncodeWord(payload.size())).append(payload);
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  const std::string fields = EncodeFrame(1, input.ConsumeUntil('~'));
  const std::string row_count = EncodeWord(input.ConsumeByte());
  const std::string rows = EncodeFrame(2, row_count + std::string(input.remaining()));
  CheckingSink sink;
  const auto message = engine::Channel(CreateSocketWithData(fields + rows + rows)).Receive(&sink);
  RequireProperty(!message, "a reply without its last message is a failure");
}

}  // namespace penstock::fuzz
