#include "connectors/redis/client.h"

#include <hiredis/hiredis.h>

#include <charconv>

#include "base/format.h"

namespace penstock::connectors::redis {
namespace {

// The maximum number of socket reads that one `Receive` spends on discarding the rest of a reply.
constexpr int kMaxDiscardReads = 16;

// The state that the parser callbacks share for one reply.
struct ReplyState {
  const Visitor& visitor;
  Result<bool> should_continue = true;

  static void* HandleValue(const redisReadTask* read_task, Value value) {
    auto& reply_state = *static_cast<ReplyState*>(read_task->privdata);
    if (reply_state.should_continue != true) return &reply_state;
    if (read_task->type == REDIS_REPLY_ERROR) {
      reply_state.should_continue = MakeError(code::kQueryFailed, std::string(*value));
    } else {
      reply_state.should_continue = reply_state.visitor(value);
    }
    return &reply_state;
  }
};

redisReplyObjectFunctions callbacks = {
    .createString =
        [](const redisReadTask* read_context, char* bytes, size_t size) {
          return ReplyState::HandleValue(read_context, std::string_view(bytes, size));
        },
    .createArray = [](const redisReadTask* read_context, size_t) { return read_context->privdata; },
    .createInteger =
        [](const redisReadTask* read_context, long long number) {
          return ReplyState::HandleValue(read_context, std::to_string(number));
        },
    .createNil =
        [](const redisReadTask* read_context) {
          return ReplyState::HandleValue(read_context, std::nullopt);
        },
};

// Returns the size of the partially received element. For a string this is its declared length: the
// parser stays at the header, after the type byte, until the entire string is buffered.
size_t GetPendingValueBytes(const redisReader& reader) {
  size_t declared_bytes = 0;
  if (reader.ridx >= 0 && reader.task[reader.ridx]->type == REDIS_REPLY_STRING) {
    std::from_chars(reader.buf + reader.pos, reader.buf + reader.len, declared_bytes);
  }
  return declared_bytes > 0 ? declared_bytes : reader.len - reader.pos;
}

}  // namespace

Client::Client(Fd socket)
    : stream_(std::move(socket)), reader_(redisReaderCreateWithFunctions(&callbacks)) {}

void Client::FreeReader(redisReader* reader) { redisReaderFree(reader); }

Result<std::unique_ptr<Client>> Client::Open(const Route& route, const Context& context) {
  using net::TlsMode;
  std::unique_ptr<Client> client(new Client(TRY(route.Connect(context)).socket));
  if (route.tls.mode == TlsMode::kDisable) return client;
  if (route.tls.mode == TlsMode::kPrefer) {
    // A port serves either TLS or plaintext. A plaintext port never responds to a handshake, but a
    // TLS port closes immediately on plaintext, so a read-only command detects the mode fastest.
    const auto reply = client->SendRequest({"DBSIZE"}, context);
    if (reply || reply.error().code == code::kQueryFailed) return client;
    if (reply.error().code != code::kUnreachable) {
      return net::WrapStepError(net::ConnectStep::kPort, reply.error());
    }
    client.reset(new Client(TRY(route.Connect(context)).socket));
  }
  TRY(client->stream_.StartTls(route.tls, context));
  return client;
}

Result<> Client::Send(std::span<const Command> commands, const Context& context) {
  // Drains any partially read reply, so that it is not mistaken for the reply to `commands`.
  while (pending_reply_count_ > 0) TRY(Receive([](Value) { return true; }, context));
  std::string bytes;
  for (const Command& command : commands) {
    bytes += Format("*{}\r\n", command.size());
    for (const std::string& argument : command)
      bytes += Format("${}\r\n{}\r\n", argument.size(), argument);
  }
  pending_reply_count_ += commands.size();
  return stream_.Write(bytes, context);
}

Result<> Client::FillBuffer(const Context& context) {
  TRY(context.CheckActive());
  if (GetPendingValueBytes(*reader_) > max_value_bytes_)
    return MakeOversizedRowError(max_value_bytes_);
  char chunk[64 << 10];
  const size_t count = TRY(stream_.Read(chunk, context));
  bytes_received_ += count;
  if (redisReaderFeed(reader_.get(), chunk, count) != REDIS_OK) {
    return MakeError(code::kInternal, Format("Cannot buffer the reply: {}.", reader_->errstr));
  }
  peak_buffer_bytes_ = std::max(peak_buffer_bytes_, reader_->len);
  return {};
}

std::vector<int> Client::GetValuePath() const {
  std::vector<int> path;
  for (int depth = 1; depth <= reader_->ridx; ++depth) path.push_back(reader_->task[depth]->idx);
  return path;
}

bool Client::IsIdle() const {
  return pending_reply_count_ == 0 && peak_buffer_bytes_ <= kMaxIdleBufferBytes &&
         net::IsSocketIdle(stream_.socket());
}

Result<> Client::Receive(const Visitor& visitor, const Context& context) {
  ReplyState reply_state{visitor};
  reader_->privdata = &reply_state;
  for (int discard_reads = 0; discard_reads < kMaxDiscardReads;
       discard_reads += reply_state.should_continue != true) {
    void* complete_reply = nullptr;
    if (redisReaderGetReply(reader_.get(), &complete_reply) != REDIS_OK) {
      return MakeError(
          code::kUnreachable,
          Format("The reply is not valid Redis protocol (RESP): {}.", reader_->errstr));
    }
    if (complete_reply != nullptr) {
      --pending_reply_count_;
      break;
    }
    TRY(FillBuffer(context));
  }
  TRY(std::move(reply_state.should_continue));
  return {};
}

Result<std::string> Client::SendRequest(const Command& command, const Context& context) {
  std::string last_value;
  TRY(Send({&command, 1}, context));
  TRY(Receive(
      [&](Value value) {
        last_value = value.value_or("");
        return true;
      },
      context));
  return last_value;
}

}  // namespace penstock::connectors::redis
