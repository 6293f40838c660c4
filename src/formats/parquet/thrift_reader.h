#pragma once

#include <cstdint>
#include <string_view>

namespace penstock::parquet_files {

// Decodes Thrift's compact protocol from untrusted bytes. After malformed input every read returns
// zero or empty, and is_valid() is false.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : remaining_(bytes) {}

  bool is_valid() const { return is_valid_; }
  std::string_view remaining() const { return remaining_; }

  // Each method reads the current value: the field or the element that a visitor was called for.
  bool ReadBoolean();
  int64_t ReadInteger();
  std::string_view ReadBinary();

  // Calls `visit_field(field_id)` for each field, and skips the fields that it does not read.
  void ReadStruct(const auto& visit_field) {
    if (!EnterContainer(kStruct)) return;
    for (int64_t field_id = 0; ReadFieldHeader(field_id); SkipValue()) visit_field(field_id);
    --depth_;
  }

  // Calls `visit_element()` for each element, and skips the elements that it does not read.
  void ReadList(const auto& visit_element) {
    if (!EnterContainer(kList)) return;
    WireType element_type = kNone;
    for (uint64_t count = ReadListHeader(element_type); count > 0 && is_valid_; --count) {
      current_type_ = element_type;
      visit_element();
      SkipValue();
    }
    --depth_;
  }

 private:
  enum WireType : uint8_t {
    kNone,
    kTrue,
    kFalse,
    kByte,
    kInt16,
    kInt32,
    kInt64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct,
  };

  void Invalidate();
  std::string_view ReadBytes(uint64_t count);
  uint8_t ReadByte();
  uint64_t ReadVarint();
  int64_t ReadZigzag();
  bool EnterContainer(WireType expected);
  // Returns false at the end of the struct.
  bool ReadFieldHeader(int64_t& field_id);
  uint64_t ReadListHeader(WireType& element_type);
  void SkipValue();

  std::string_view remaining_;
  WireType current_type_ = kStruct;  // kNone once the current value has been read.
  int depth_ = 0;
  bool is_valid_ = true;
};

}  // namespace penstock::parquet_files
