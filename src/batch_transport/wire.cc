#include "batch_transport/wire.h"

#include <sys/socket.h>

#include <array>

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"

// A frame consists of two 64-bit words, the kind and the payload size, followed by the payload.
namespace penstock::batch_transport {
namespace {

using enum WireFault;
using Header = std::array<uint64_t, 2>;

// Large enough that one read receives all frames of a small reply.
constexpr size_t kReadAheadBytes = 16 << 10;
// Below this size, the page faults of a shared slot cost more than the socket's copies.
constexpr size_t kMinSharedBytes = 256 << 10;
// A buffer that grew past this for one large row is freed after that row.
constexpr size_t kMaxRetainedBytes = 2 * Batch::kTargetBytes;

template <class T>
std::string_view ViewBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Removes and returns the 64-bit word at the front of `bytes`.
std::optional<uint64_t> ConsumeWord(std::string_view& bytes) {
  uint64_t word = 0;
  if (bytes.size() < sizeof word) return std::nullopt;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
  return word;
}

// Members with default values are omitted.
Json EncodeType(const Type& type) {
  Json document = MakeObjectWithCapacity(3);
  document["id"] = static_cast<int>(type.id);
  if (type.precision != 0) document["precision"] = type.precision;
  if (type.scale != 0) document["scale"] = type.scale;
  if (!type.names.empty()) document["names"] = type.names;
  for (const Type& child : type.children) document["children"].push_back(EncodeType(child));
  return document;
}

std::optional<Type> DecodeType(const Json& document) {
  Type type{.id = static_cast<TypeId>(GetInteger(document, "id")),
            .precision = static_cast<uint8_t>(GetInteger(document, "precision")),
            .scale = static_cast<uint8_t>(GetInteger(document, "scale")),
            .names = GetStrings(document, "names")};
  for (const Json& child_document : GetMember(document, "children")) {
    auto child = child_document.is_object() ? DecodeType(child_document) : std::nullopt;
    if (!child) return std::nullopt;
    type.children.push_back(*std::move(child));
  }
  const bool is_struct = type.id == TypeId::kStruct;
  const size_t child_count = type.id == TypeId::kList  ? 1
                             : type.id == TypeId::kMap ? 2
                                                       : type.names.size();
  const bool has_digits = type.precision >= 1 && type.precision <= 38;
  if (type.id > TypeId::kMap || type.children.size() != child_count ||
      is_struct == type.names.empty() || (type.id == TypeId::kDecimal) != has_digits ||
      type.scale > type.precision) {
    return std::nullopt;
  }
  return type;
}

bool HaveSameFields(const Batch& first, const Batch& second) {
  return std::ranges::equal(first.fields, second.fields, [](const Field& a, const Field& b) {
    return a.column.type() == b.column.type() && a.formatter == b.formatter;
  });
}

}  // namespace

// Sends (POLLOUT) or receives (POLLIN) at least one byte, and returns the byte count.
Result<size_t> Wire::TransferBytes(short direction, char* bytes, size_t size) {
  const bool is_bounded =
      context_.stop_token.stop_possible() || context_.deadline != Clock::time_point::max();
  const int flags = is_bounded ? MSG_DONTWAIT : 0;
  while (true) {
    const ssize_t count = direction == POLLIN ? recv(fd(), bytes, size, flags)
                                              : send(fd(), bytes, size, flags | MSG_NOSIGNAL);
    if (count > 0) return count;
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) return MakeFaultError(kDisconnected);
    TRY(WaitUntilReady(fd(), direction, context_));
  }
}

Result<> Wire::CheckFrameSize(FrameKind kind, uint64_t size) const {
  const bool is_batch = kind == FrameKind::kRows;
  if (size <= (is_batch ? options_.max_batch_bytes : options_.max_message_bytes)) return {};
  return MakeFaultError(is_batch ? kBatchTooLarge : kMessageTooLarge);
}

Result<> Wire::QueueFrame(FrameKind kind, std::string_view payload) {
  TRY(CheckFrameSize(kind, payload.size()));
  output_.reserve(output_.size() + sizeof(Header) + payload.size());
  output_.append(ViewBytes(Header{std::to_underlying(kind), payload.size()})).append(payload);
  return {};
}

Result<> Wire::Flush() {
  for (size_t sent_bytes = 0; sent_bytes < output_.size();) {
    sent_bytes += TRY(TransferBytes(POLLOUT, &output_[sent_bytes], output_.size() - sent_bytes));
  }
  output_.clear();
  if (output_.capacity() > kMaxRetainedBytes) output_.shrink_to_fit();
  return {};
}

Result<> Wire::Send(const Json& message) {
  TRY(QueueFrame(FrameKind::kMessage, SerializeJson(message)));
  return Flush();
}

Result<> Wire::QueueFields(const Batch& batch) {
  Json fields = Json::array();
  for (const Field& field : batch.fields) {
    Json& document = fields.emplace_back(MakeObjectWithCapacity(3));
    const bool is_utf8 = IsUtf8(field.name);
    document[is_utf8 ? "name" : "name_hex"] = is_utf8 ? field.name : EncodeHex(field.name);
    document["type"] = EncodeType(field.column.type());
    const auto printer = std::ranges::find(options_.printers, field.formatter);
    if (printer != options_.printers.end()) {
      document["printer"] = printer - options_.printers.begin();
    }
  }
  TRY(QueueFrame(FrameKind::kFields, SerializeJson(fields)));
  batch_ = batch.CloneEmpty();
  return {};
}

// Returns false, with nothing queued, if the packed batch does not fit in a slot.
Result<bool> Wire::QueueSharedRows(const Batch& batch) {
  while (unreleased_slot_count_ == SharedSlots::kSlotCount) {
    if (TRY(ReceiveFrame()).kind != FrameKind::kSlotRelease) return MakeFaultError(kMalformed);
  }
  const std::span<char> slot = slots_->GetSlot(slot_sequence_);
  uint64_t size = ViewBytes(uint64_t{batch.row_count()}).copy(slot.data(), sizeof size);
  // Packs one column at a time, so that `packed_column` stays in the CPU cache.
  std::string packed_column;
  for (const Field& field : batch.fields) {
    packed_column.clear();
    field.column.Serialize(packed_column);
    if (packed_column.size() > slot.size() - size) return false;
    size += packed_column.copy(slot.data() + size, packed_column.size());
  }
  TRY(QueueFrame(FrameKind::kSharedRows, ViewBytes(size)));
  ++slot_sequence_;
  ++unreleased_slot_count_;
  return true;
}

Result<> Wire::QueueInlineRows(const Batch& batch) {
  const size_t start = output_.size();
  // The capacity includes the NULL flags, so that no reallocation copies a large value.
  output_.reserve(start + sizeof(Header) + sizeof(uint64_t) + batch.GetByteSize() +
                  batch.fields.size() * (batch.row_count() + 1));
  output_.append(sizeof(Header), '\0').append(ViewBytes(uint64_t{batch.row_count()}));
  for (const Field& field : batch.fields) field.column.Serialize(output_);
  const uint64_t size = output_.size() - start - sizeof(Header);
  output_.replace(start, sizeof(Header),
                  ViewBytes(Header{std::to_underlying(FrameKind::kRows), size}));
  return CheckFrameSize(FrameKind::kRows, size);
}

Result<> Wire::SendRows(const Batch& batch) {
  if (!batch_ || !HaveSameFields(*batch_, batch)) TRY(QueueFields(batch));
  const size_t bytes = batch.GetByteSize();
  const bool is_shared = slots_ && bytes >= kMinSharedBytes && bytes <= SharedSlots::kSlotBytes &&
                         TRY(QueueSharedRows(batch));
  if (!is_shared) {
    const size_t queued_bytes = output_.size();
    // No partial frame may precede the message that reports the failure.
    bool is_queued = false;
    const ScopeExit roll_back([&] {
      if (!is_queued) output_.resize(queued_bytes);
    });
    TRY(QueueInlineRows(batch));
    is_queued = true;
  }
  if (!is_shared && batch.row_count() < Batch::kTargetRows && output_.size() < kReadAheadBytes)
    return {};
  return Flush();
}

// The view is valid until the next call.
Result<std::string_view> Wire::ReadBytes(size_t size) {
  size_t available_bytes = input_.size() - input_offset_;
  if (available_bytes < size) {
    if (available_bytes > 0)
      std::memmove(input_.data(), input_.data() + input_offset_, available_bytes);
    input_offset_ = 0;
    const size_t capacity = std::max(size, kReadAheadBytes);
    input_.Truncate(0);
    char* bytes = input_.Extend(capacity);
    const ScopeExit keep_received([&] { input_.Truncate(available_bytes); });
    while (available_bytes < size) {
      available_bytes +=
          TRY(TransferBytes(POLLIN, bytes + available_bytes, capacity - available_bytes));
    }
  }
  return std::string_view(input_.data() + std::exchange(input_offset_, input_offset_ + size), size);
}

Result<Wire::Frame> Wire::ReceiveFrame() {
  TRY(context_.CheckActive());
  Header header{};
  TRY(ReadBytes(sizeof header)).copy(reinterpret_cast<char*>(header.data()), sizeof header);
  const auto kind = static_cast<FrameKind>(header[0]);
  // The sender enforces the same limits, so an oversized frame is a protocol violation.
  if (!CheckFrameSize(kind, header[1])) return MakeFaultError(kMalformed);
  if (kind == FrameKind::kSlotRelease) {
    if (unreleased_slot_count_ == 0) return MakeFaultError(kMalformed);
    --unreleased_slot_count_;
  }
  const std::string_view payload = TRY(ReadBytes(header[1]));
  return Frame{kind, payload};
}

Result<> Wire::ReadFields(std::string_view payload) {
  const auto fields = ParseJson(payload);
  if (!fields && fields.error().code == code::kLimitExceeded) {
    return MakeError(
        code::kLimitExceeded,
        Format("The JSON description of a column's type exceeds the nesting depth limit of {}.",
               kMaxJsonDepth),
        {"Cast the column to JSON or VARCHAR."});
  }
  if (!fields ||
      (batch_ && !(options_.allows_widening && fields->size() == batch_->fields.size()))) {
    return MakeFaultError(kMalformed);
  }
  Batch batch;
  for (const Json& field : *fields) {
    auto type = DecodeType(GetMember(field, "type"));
    const int64_t printer = GetInteger(field, "printer", -1);
    if (!type || std::cmp_greater_equal(printer, options_.printers.size())) {
      return MakeFaultError(kMalformed);
    }
    batch.fields.push_back(
        {GetString(field, "name") + DecodeHex(GetString(field, "name_hex")).value_or(""),
         Column(*std::move(type)), printer < 0 ? nullptr : options_.printers[printer]});
  }
  batch_ = std::move(batch);
  return {};
}

Result<> Wire::ReadRows(std::string_view payload) {
  const auto row_count = ConsumeWord(payload);
  if (!batch_ || !row_count) return MakeFaultError(kMalformed);
  for (Field& field : batch_->fields) {
    if (!field.column.Deserialize(payload, *row_count)) return MakeFaultError(kMalformed);
  }
  return {};
}

// `Column::Deserialize` validates its own copy, so a concurrent write to the slot cannot bypass it.
Result<> Wire::ReadSharedRows(std::string_view payload) {
  const auto size = ConsumeWord(payload);
  if (!slots_ || !size || *size > SharedSlots::kSlotBytes) return MakeFaultError(kMalformed);
  has_read_slots_ = true;
  TRY(ReadRows({slots_->GetSlot(slot_sequence_++).data(), *size}));
  TRY(QueueFrame(FrameKind::kSlotRelease, ""));
  return Flush();
}

Result<Json> Wire::Receive(BatchSink* sink, LongNumberMode long_numbers) {
  while (true) {
    const Frame frame = TRY(ReceiveFrame());
    const bool is_large = frame.payload.size() > kMaxRetainedBytes;
    const auto release_input = [&] {
      if (!is_large || input_offset_ != input_.size()) return;
      input_ = Buffer();
      input_offset_ = 0;
    };
    if (frame.kind == FrameKind::kSlotRelease) continue;
    if (frame.kind == FrameKind::kMessage) {
      auto message = ParseJson(frame.payload, long_numbers);
      release_input();
      if (!message && message.error().code != code::kLimitExceeded)
        return MakeFaultError(kMalformed);
      return message;
    }
    if (sink == nullptr || frame.kind > FrameKind::kSharedRows) return MakeFaultError(kMalformed);
    if (frame.kind == FrameKind::kFields) {
      TRY(ReadFields(frame.payload));
      continue;
    }
    TRY(frame.kind == FrameKind::kRows ? ReadRows(frame.payload) : ReadSharedRows(frame.payload));
    release_input();
    TRY(sink->Write(*batch_));
    if (is_large) batch_ = batch_->CloneEmpty();
  }
}

void Wire::EndResult() {
  batch_.reset();
  if (std::exchange(has_read_slots_, false)) slots_->ReleasePages();
  if (output_.empty() && output_.capacity() > 2 * kReadAheadBytes) output_.shrink_to_fit();
}

}  // namespace penstock::batch_transport
