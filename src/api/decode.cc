#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock::api {
namespace {

// The request parser keeps a number such as 0.50 as raw text.
Json ParseRawNumber(const Json& json) {
  if (IsRawJson(json)) return ParseJson(SerializeJson(json)).value_or(Json());
  return json.is_number() ? json : Json();
}

// Returns the type of `json` with an article, such as "a string", or "null".
std::string DescribeType(const Json& json) {
  if (json.is_null()) return "null";
  if (json.is_structured()) return Format("an {}", json.type_name());
  return Format("a {}", IsRawJson(json) ? "number" : json.type_name());
}

// Omits the value of `actual`, because a number in a non-numeric field may be an unquoted password.
std::unexpected<Error> MakeTypeError(const FieldSpec& field, std::string_view expected,
                                     const Json& actual) {
  return MakeError(code::kUsage,
                   Format("`{}` must be {}, not {}.", field.name, expected, DescribeType(actual)));
}

// `expected` and `actual` complete the sentence "`name` must be ..., not ...".
std::unexpected<Error> MakeMismatchError(const FieldSpec& field, std::string_view expected,
                                         const Json& actual) {
  if (actual.is_string() || actual.is_structured()) return MakeTypeError(field, expected, actual);
  return MakeError(code::kUsage, Format("`{}` must be {}, not {}.", field.name, expected,
                                        TruncateUtf8(SerializeJson(actual), 40)));
}

Result<int64_t> DecodeInteger(const FieldSpec& field, const Json& json, int64_t type_min,
                              int64_t type_max) {
  const int64_t min = std::max(field.min, type_min);
  const int64_t max = std::min(field.max, type_max);
  const Json number = ParseRawNumber(json);
  // Some clients write 10 as 10.0.
  const double approximation = number.is_number() ? number.get<double>() : NAN;
  if (std::trunc(approximation) == approximation && std::abs(approximation) < 0x1p63) {
    if (const auto value = number.get<int64_t>(); value >= min && value <= max) return value;
  }
  std::string expected = "an integer";
  if (max != INT64_MAX) {
    expected += Format(" from {} to {}", min, max);
  } else if (min != INT64_MIN) {
    expected += Format(" of at least {}", min);
  }
  return MakeMismatchError(field, expected, json);
}

Result<Duration> DecodeDuration(const FieldSpec& field, const Json& json) {
  // A larger value could overflow when it is added to the current time.
  const int64_t max_seconds = std::min<int64_t>(field.max, INT32_MAX);
  const Json number = ParseRawNumber(json);
  const double seconds = number.is_number() ? number.get<double>() : 0;
  if (seconds <= 0 || seconds > static_cast<double>(max_seconds)) {
    return MakeMismatchError(
        field, Format("a number of seconds above 0 and at most {}", max_seconds), json);
  }
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
}

// Returns the index of `json` in `field.choices`.
Result<int> DecodeChoice(const FieldSpec& field, const Json& json) {
  const std::vector<std::string> choices = ListChoices(field);
  for (int index = 0; index < std::ssize(choices); ++index) {
    if (json.is_string() && json.get_ref<const std::string&>() == choices[index]) return index;
  }
  return MakeError(code::kUsage,
                   Format("`{}` must be one of: {}.", field.name, JoinStrings(choices, ", ")));
}

// Whether `object` has every key that an encoded struct of type `type` always has.
bool HasMandatoryKeys(const TypeInfo& type, const Json& object) {
  return std::ranges::all_of(type.fields, [&](const Field& field) {
    const TypeInfo& field_type = field.get_type();
    if (field.flatten) return HasMandatoryKeys(field_type, object);
    const bool is_optional = field_type.kind == TypeKind::kOptional && !field.nullable;
    return is_optional || field.omit_empty || object.contains(field.name);
  });
}

class Decoder {
 public:
  explicit Decoder(DecodeMode mode) : mode_(mode) {}

  Result<> DecodeStruct(const TypeInfo& type, const Json& object, void* value) const {
    for (const Field& field : type.fields) {
      void* member = field.get_member(value);
      if (field.flatten) {
        TRY(DecodeFlattened(field.get_type(), object, member));
        continue;
      }
      const Json& json = GetMember(object, field.name);
      const bool is_empty = json.is_string() && json.get_ref<const std::string&>().empty();
      if (field.required && mode_ == DecodeMode::kRequest &&
          (json.is_null() || (is_empty && !field.allow_empty))) {
        return MakeError(code::kUsage, Format("`{}` is required.", field.name));
      }
      if (!json.is_null()) TRY(DecodeField(field, field.get_type(), json, member));
    }
    return {};
  }

  // `type` is the type of `field`, or of an element within it.
  Result<> DecodeField(const FieldSpec& field, const TypeInfo& type, const Json& json,
                       void* value) const {
    switch (type.kind) {
      case TypeKind::kBool:
        if (!json.is_boolean()) return MakeMismatchError(field, "true or false", json);
        *static_cast<bool*>(value) = json.get<bool>();
        return {};
      case TypeKind::kInt:
        *static_cast<int*>(value) = TRY(DecodeInteger(field, json, INT32_MIN, INT32_MAX));
        return {};
      case TypeKind::kInt64:
        *static_cast<int64_t*>(value) = TRY(DecodeInteger(field, json, INT64_MIN, INT64_MAX));
        return {};
      case TypeKind::kUint64:
        *static_cast<uint64_t*>(value) = TRY(DecodeInteger(field, json, 0, INT64_MAX));
        return {};
      case TypeKind::kDouble: {
        const Json number = ParseRawNumber(json);
        if (!number.is_number()) return MakeMismatchError(field, "a number", json);
        *static_cast<double*>(value) = number.get<double>();
        return {};
      }
      case TypeKind::kDuration:
        *static_cast<Duration*>(value) = TRY(DecodeDuration(field, json));
        return {};
      case TypeKind::kString:
        if (!json.is_string()) return MakeTypeError(field, "a string", json);
        if (!field.choices.empty() && mode_ == DecodeMode::kRequest) TRY(DecodeChoice(field, json));
        *static_cast<std::string*>(value) = json.get_ref<const std::string&>();
        return {};
      case TypeKind::kEnum: {
        const int index = TRY(DecodeChoice(field, json));
        std::memcpy(value, &index, sizeof index);
        return {};
      }
      case TypeKind::kJson:
        *static_cast<Json*>(value) = json;
        return {};
      case TypeKind::kOptional:
        if (json.is_null()) return {};
        return DecodeField(field, type.get_element_type(), json, type.add_element(value, ""));
      case TypeKind::kList:
        if (!json.is_array()) return MakeTypeError(field, "an array", json);
        for (const Json& item : json) TRY(DecodeElement(field, type, "", item, value));
        return {};
      case TypeKind::kMap:
        if (!json.is_object()) return MakeTypeError(field, "an object", json);
        for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) {
          TRY(DecodeElement(field, type, key, item, value));
        }
        return {};
      case TypeKind::kStruct:
        if (!json.is_object()) return MakeTypeError(field, "an object", json);
        return DecodeStruct(type, json, value);
    }
    std::unreachable();
  }

 private:
  Result<> DecodeElement(const FieldSpec& field, const TypeInfo& container_type,
                         const std::string& key, const Json& json, void* container) const {
    FieldSpec element = field;
    const std::string name = Format("{}[]", field.name);
    element.name = name;
    return DecodeField(element, container_type.get_element_type(), json,
                       container_type.add_element(container, key));
  }

  // A flattened Json stays null, because no schema says which keys are its own.
  Result<> DecodeFlattened(const TypeInfo& type, const Json& object, void* value) const {
    if (type.kind == TypeKind::kStruct) return DecodeStruct(type, object, value);
    if (type.kind != TypeKind::kOptional || !HasMandatoryKeys(type.get_element_type(), object)) {
      return {};
    }
    return DecodeStruct(type.get_element_type(), object, type.add_element(value, ""));
  }

  DecodeMode mode_;
};

}  // namespace

Result<> DecodeValue(const TypeInfo& type, const Json& json, void* value, DecodeMode mode) {
  const Decoder decoder(mode);
  // A request without arguments has null in place of an object.
  if (type.kind == TypeKind::kStruct) return decoder.DecodeStruct(type, json, value);
  return decoder.DecodeField({.name = "value"}, type, json, value);
}

}  // namespace penstock::api
