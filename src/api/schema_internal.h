#pragma once

#include "api/type_info.h"

// The templates behind API_SCHEMA, FIELD and GetTypeInfo. They only build tables.
namespace penstock::api {
namespace internal {

template <class Struct, class Value>
Struct GetOwnerType(Value Struct::* member);
template <class Struct, class Value>
Value GetValueType(Value Struct::* member);

template <auto Member>
void* GetMemberAddress(void* object) {
  return &(static_cast<decltype(GetOwnerType(Member))*>(object)->*Member);
}

template <auto Member>
constexpr Field MakeField(std::string_view member_name, FieldSpec spec) {
  if (spec.name.empty()) spec.name = member_name;
  return {spec, &GetTypeInfo<decltype(GetValueType(Member))>, &GetMemberAddress<Member>};
}

// Initializes a member of any type, in an unevaluated expression.
template <class Tag>
struct AnyValue {
  template <class T>
  operator T() const;
};

template <size_t FieldCount>
struct Schema {
  std::string_view name;
  std::array<Field, FieldCount> fields;
};

template <class Struct, class... Fields>
constexpr Schema<sizeof...(Fields)> MakeSchema(std::string_view name, const Fields&... fields) {
  static_assert(
      !requires { Struct{AnyValue<Fields>()..., AnyValue<Field>()}; },
      "API_SCHEMA must have a FIELD for every member of the struct");
  return {name, {fields...}};
}

template <class T>
inline constexpr auto kSchema = GetSchema(static_cast<const T*>(nullptr));

template <class T>
constexpr TypeInfo MakeTypeInfo(const T* /*tag*/) {
  using enum TypeKind;
  if constexpr (std::is_same_v<T, bool>) {
    return {kBool};
  } else if constexpr (std::is_same_v<T, int>) {
    return {kInt};
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return {kInt64};
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return {kUint64};
  } else if constexpr (std::is_same_v<T, double>) {
    return {kDouble};
  } else if constexpr (std::is_same_v<T, Duration>) {
    return {kDuration};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {kString};
  } else if constexpr (std::is_same_v<T, Json>) {
    return {kJson};
  } else if constexpr (std::is_enum_v<T>) {
    static_assert(std::is_same_v<std::underlying_type_t<T>, int>);
    return {kEnum};
  } else {
    return {.kind = kStruct, .name = kSchema<T>.name, .fields = kSchema<T>.fields};
  }
}

template <class T>
constexpr TypeInfo MakeTypeInfo(const std::optional<T>* /*tag*/) {
  using Container = std::optional<T>;
  return {.kind = TypeKind::kOptional,
          .get_element_type = &GetTypeInfo<T>,
          .get_size = [](const void* container) -> size_t {
            return static_cast<const Container*>(container)->has_value() ? 1 : 0;
          },
          .get_element = [](void* container, size_t /*index*/) -> Element {
            return {.value = &**static_cast<Container*>(container)};
          },
          .add_element = [](void* container, const std::string& /*key*/) -> void* {
            return &static_cast<Container*>(container)->emplace();
          }};
}

template <class T>
constexpr TypeInfo MakeTypeInfo(const std::vector<T>* /*tag*/) {
  using Container = std::vector<T>;
  return {.kind = TypeKind::kList,
          .get_element_type = &GetTypeInfo<T>,
          .get_size = [](const void* container) -> size_t {
            return static_cast<const Container*>(container)->size();
          },
          .get_element = [](void* container, size_t index) -> Element {
            return {.value = &(*static_cast<Container*>(container))[index]};
          },
          .add_element = [](void* container, const std::string& /*key*/) -> void* {
            return &static_cast<Container*>(container)->emplace_back();
          }};
}

template <class T>
constexpr TypeInfo MakeTypeInfo(const Map<T>* /*tag*/) {
  using Container = Map<T>;
  return {.kind = TypeKind::kMap,
          .get_element_type = &GetTypeInfo<T>,
          .get_size = [](const void* container) -> size_t {
            return static_cast<const Container*>(container)->size();
          },
          .get_element = [](void* container, size_t index) -> Element {
            auto& [key, value] = *std::next(static_cast<Container*>(container)->begin(), index);
            return {key, &value};
          },
          .add_element = [](void* container, const std::string& key) -> void* {
            return &(*static_cast<Container*>(container))[key];
          }};
}

}  // namespace internal

template <class T>
const TypeInfo& GetTypeInfo() {
  static constexpr TypeInfo kTypeInfo = internal::MakeTypeInfo(static_cast<const T*>(nullptr));
  return kTypeInfo;
}

}  // namespace penstock::api
