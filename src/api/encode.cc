#include <cstring>

#include "api/codec.h"

namespace penstock::api {
namespace {

Json EncodeField(const FieldSpec& field, const TypeInfo& type, void* value);

bool IsOmitted(const Field& field, const TypeInfo& type, const void* value) {
  if (type.kind == TypeKind::kOptional) return !field.nullable && type.get_size(value) == 0;
  if (!field.omit_empty) return false;
  switch (type.kind) {
    case TypeKind::kBool:
      return !*static_cast<const bool*>(value);
    case TypeKind::kString:
      return static_cast<const std::string*>(value)->empty();
    case TypeKind::kJson:
      return static_cast<const Json*>(value)->is_null();
    case TypeKind::kList:
    case TypeKind::kMap:
      return type.get_size(value) == 0;
    default:
      return false;
  }
}

size_t CountKeys(const TypeInfo& type) {
  size_t key_count = 0;
  for (const Field& field : type.fields) {
    key_count += field.flatten ? CountKeys(UnwrapOptional(field.get_type())) : 1;
  }
  return key_count;
}

// Adds the members of a struct, an optional struct or a Json object. A repeated key keeps its first
// position and its last value.
void AddMembers(const TypeInfo& type, void* value, Json::object_t& members) {
  if (type.kind == TypeKind::kOptional) {
    AddMembers(type.get_element_type(), type.get_element(value, 0).value, members);
  } else if (type.kind == TypeKind::kJson && static_cast<Json*>(value)->is_object()) {
    for (auto& [key, member] : static_cast<Json*>(value)->get_ref<Json::object_t&>()) {
      members[key] = std::move(member);
    }
  }
  for (const Field& field : type.fields) {
    const TypeInfo& field_type = field.get_type();
    void* member = field.get_member(value);
    if (IsOmitted(field, field_type, member)) continue;
    if (field.flatten) {
      AddMembers(field_type, member, members);
    } else {
      members[std::string(field.name)] = EncodeField(field, field_type, member);
    }
  }
}

// `type` is the type of `field`, or of an element within it.
Json EncodeField(const FieldSpec& field, const TypeInfo& type, void* value) {
  const auto encode_element = [&](const Element& element) {
    return EncodeField(field, type.get_element_type(), element.value);
  };
  switch (type.kind) {
    case TypeKind::kBool:
      return *static_cast<bool*>(value);
    case TypeKind::kInt:
      return *static_cast<int*>(value);
    case TypeKind::kInt64:
      return *static_cast<int64_t*>(value);
    case TypeKind::kUint64:
      return *static_cast<uint64_t*>(value);
    case TypeKind::kDouble:
      return *static_cast<double*>(value);
    case TypeKind::kDuration:
      return std::chrono::duration<double>(*static_cast<Duration*>(value)).count();
    case TypeKind::kString:
      return std::move(*static_cast<std::string*>(value));
    case TypeKind::kEnum: {
      int index = 0;
      std::memcpy(&index, value, sizeof index);
      return ListChoices(field).at(index);
    }
    case TypeKind::kJson:
      return std::move(*static_cast<Json*>(value));
    case TypeKind::kOptional:
      return type.get_size(value) == 0 ? Json() : encode_element(type.get_element(value, 0));
    case TypeKind::kList: {
      Json array = Json::array();
      for (size_t index = 0; index < type.get_size(value); ++index) {
        array.push_back(encode_element(type.get_element(value, index)));
      }
      return array;
    }
    case TypeKind::kMap: {
      Json object = MakeObjectWithCapacity(type.get_size(value));
      for (size_t index = 0; index < type.get_size(value); ++index) {
        const Element element = type.get_element(value, index);
        object[std::string(element.key)] = encode_element(element);
      }
      return object;
    }
    case TypeKind::kStruct: {
      Json object = MakeObjectWithCapacity(CountKeys(type));
      AddMembers(type, value, object.get_ref<Json::object_t&>());
      return object;
    }
  }
  std::unreachable();
}

}  // namespace

Json EncodeValue(const TypeInfo& type, void* value) { return EncodeField({}, type, value); }

}  // namespace penstock::api
