#include "formats/parquet/thrift_reader.h"

#include <utility>

namespace penstock::parquet_files {
namespace {

constexpr int kMaxDepth = 32;

}  // namespace

void ThriftReader::Invalidate() {
  is_valid_ = false;
  remaining_ = {};
}

std::string_view ThriftReader::ReadBytes(uint64_t count) {
  if (count > remaining_.size()) Invalidate();
  const std::string_view bytes = remaining_.substr(0, count);
  remaining_.remove_prefix(bytes.size());
  return bytes;
}

uint8_t ThriftReader::ReadByte() {
  const std::string_view bytes = ReadBytes(1);
  return bytes.empty() ? 0 : bytes[0];
}

uint64_t ThriftReader::ReadVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = ReadByte();
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  Invalidate();
  return 0;
}

int64_t ThriftReader::ReadZigzag() {
  const uint64_t encoded = ReadVarint();
  return static_cast<int64_t>(encoded >> 1 ^ (0 - (encoded & 1)));
}

bool ThriftReader::ReadBoolean() {
  const WireType type = std::exchange(current_type_, kNone);
  if (type != kTrue && type != kFalse) Invalidate();
  return type == kTrue;
}

int64_t ThriftReader::ReadInteger() {
  const WireType type = std::exchange(current_type_, kNone);
  if (type < kByte || type > kInt64) Invalidate();
  return type == kByte ? ReadByte() : ReadZigzag();
}

std::string_view ThriftReader::ReadBinary() {
  if (std::exchange(current_type_, kNone) != kBinary) Invalidate();
  return ReadBytes(ReadVarint());
}

bool ThriftReader::EnterContainer(WireType expected) {
  if (std::exchange(current_type_, kNone) != expected || ++depth_ > kMaxDepth) Invalidate();
  return is_valid_;
}

bool ThriftReader::ReadFieldHeader(int64_t& field_id) {
  const uint8_t header = ReadByte();
  current_type_ = static_cast<WireType>(header & 0xf);
  if (current_type_ == kNone) return false;
  const int delta = header >> 4;
  field_id = delta == 0 ? static_cast<int16_t>(ReadZigzag()) : field_id + delta;
  return true;
}

uint64_t ThriftReader::ReadListHeader(WireType& element_type) {
  const uint8_t header = ReadByte();
  element_type = static_cast<WireType>(header & 0xf);
  // A boolean takes one byte as an element, and none as a field.
  if (element_type == kTrue || element_type == kFalse) element_type = kByte;
  const uint64_t count = header >> 4 == 0xf ? ReadVarint() : header >> 4;
  if (count > remaining_.size()) Invalidate();
  return count;
}

void ThriftReader::SkipValue() {
  switch (current_type_) {
    case kNone:
    case kTrue:
    case kFalse:
      break;
    case kByte:
    case kInt16:
    case kInt32:
    case kInt64:
      ReadInteger();
      break;
    case kDouble:
      ReadBytes(sizeof(double));
      break;
    case kBinary:
      ReadBinary();
      break;
    case kList:
      ReadList([] {});
      break;
    case kStruct:
      ReadStruct([](int64_t) {});
      break;
    default:  // parquet.thrift declares no set and no map.
      Invalidate();
  }
  current_type_ = kNone;
}

}  // namespace penstock::parquet_files
