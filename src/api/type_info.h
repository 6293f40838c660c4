#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/json.h"

// The constant tables that describe request and response types. api/schema.h builds them.
namespace penstock::api {

// A JSON number of seconds, which may have a fraction.
using Duration = std::chrono::steady_clock::duration;

template <class Value>
using Map = std::map<std::string, Value, std::less<>>;

// The attributes of one field. C++ requires designated initializers to follow this order.
struct FieldSpec {
  std::string_view name;  // The JSON key. Defaults to the member's name.

  // Exposes the field on the command line: "NAME" for a positional, "--limit N", "--all" or
  // "-c,--command TEXT". A bool with a value name takes `on` or `off`.
  std::string_view option;
  std::string_view help;  // For --help, the man page, the MCP schema and the TypeScript comment.

  // Constraints on a request. A null argument counts as absent.
  bool required = false;     // A required string must also be non-empty,
  bool allow_empty = false;  // unless this is set.
  int64_t min = INT64_MIN;   // For integers. A Duration must always be positive.
  int64_t max = INT64_MAX;   // For integers, and in seconds for a Duration.
  std::string_view choices;  // "list|read": a string's allowed values, or an enum's names in order.

  // By default a response always has the field, except for an empty std::optional.
  bool omit_empty = false;  // Omits false, "", an empty list or map, and a null Json.
  bool nullable = false;    // Writes an empty std::optional as null.
  // Puts the members of a struct, an optional struct or a Json object in the enclosing object.
  bool flatten = false;

  bool is_audit_detail = false;  // The argument is the audit record's `detail`, even if invalid.

  bool is_host_path = false;  // The CLI makes the value absolute from the current directory.
  bool cli_required = false;  // The CLI requires the option although the operation does not.

  bool hide_from_tool = false;  // The MCP tool neither lists nor accepts the field.
  std::string_view tool_name;   // Replaces `name` in the MCP tool.
  std::string_view tool_help;   // Replaces `help` in the MCP tool.
  std::string_view tool_type;   // The JSON Schema type of a Json field: "array" or "object".
};

struct TypeInfo;

// A function and not a pointer to the table, so that a struct can contain a list of itself.
using TypeInfoGetter = const TypeInfo& (*)();

struct Field : FieldSpec {
  TypeInfoGetter get_type = nullptr;
  void* (*get_member)(void* object) = nullptr;
};

enum class TypeKind {
  kBool,
  kInt,
  kInt64,
  kUint64,
  kDouble,
  kDuration,
  kString,
  kEnum,
  kJson,  // Passed through unchanged: query parameters, rows and provider-specific members.
  kOptional,
  kList,
  kMap,
  kStruct,
};

struct Element {
  std::string_view key;  // Empty unless the container is a Map.
  void* value = nullptr;
};

struct TypeInfo {
  TypeKind kind = TypeKind::kJson;

  // For kStruct.
  std::string_view name;
  std::span<const Field> fields;

  // For kOptional, kList and kMap. Only a Map uses `key`.
  TypeInfoGetter get_element_type = nullptr;
  size_t (*get_size)(const void* container) = nullptr;
  Element (*get_element)(void* container, size_t index) = nullptr;
  void* (*add_element)(void* container, const std::string& key) = nullptr;
};

template <class T>
const TypeInfo& GetTypeInfo();

// Returns the value type if `type` is an optional, and otherwise `type`.
const TypeInfo& UnwrapOptional(const TypeInfo& type);

// Returns the fields of the struct `type`, with each flattened struct replaced by its fields. A
// field inherits `hide_from_tool` from the flattened field that contains it.
std::vector<Field> ListLeafFields(const TypeInfo& type);

std::vector<std::string> ListChoices(const FieldSpec& field);

}  // namespace penstock::api
