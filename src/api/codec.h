#pragma once

#include "api/schema.h"
#include "base/error.h"

// Converts between JSON and the types that api/schema.h describes.
namespace penstock::api {

enum class DecodeMode {
  kRequest,   // Enforces the fields' constraints.
  kResponse,  // Checks only types, since a newer broker may return new choices.
};

// Decodes `json` into the default-constructed `value` of type `type`. Unknown keys are ignored. A
// mismatch is a `usage` error that names the field. The error never contains a string argument,
// which may be a misplaced secret.
Result<> DecodeValue(const TypeInfo& type, const Json& json, void* value, DecodeMode mode);

// Encodes `value` of type `type`, and moves its strings and Json members into the result.
Json EncodeValue(const TypeInfo& type, void* value);

template <class T>
Result<T> Decode(const Json& json, DecodeMode mode = DecodeMode::kRequest) {
  T value{};
  TRY(DecodeValue(GetTypeInfo<T>(), json, &value, mode));
  return value;
}

template <class T>
Json Encode(T value) {
  return EncodeValue(GetTypeInfo<T>(), &value);
}

// Returns compact JSON text, such as Error::details holds.
template <class T>
std::string Serialize(T value) {
  return SerializeJson(EncodeValue(GetTypeInfo<T>(), &value));
}

}  // namespace penstock::api
