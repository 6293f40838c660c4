#pragma once

#include "api/schema_internal.h"
#include "api/type_info.h"

// Describes request and response structs as constant tables. The JSON codec, the CLI options, the
// MCP schemas and the TypeScript types are ordinary functions that read these tables.
//
//   struct BrowseRequest {
//     std::string name;
//     int64_t limit = 200;  // The initializer is the default for an absent argument.
//   };
//   API_SCHEMA(BrowseRequest,
//              FIELD(name, .option = "NAME", .help = "A storage connection.", .required = true),
//              FIELD(limit, .option = "--limit N", .help = "Entries to show.", .min = 1));
//
// A member may be a bool, int, int64_t, size_t, double, Duration, std::string, Json, an enum class,
// a struct that has a schema, or a std::optional, std::vector or Map of those. FieldSpec in
// api/type_info.h lists the attributes.

// Lists every member of `Struct` as a FIELD, in the order of the JSON keys and the CLI options. A
// member that is not listed is a compile error. This defines a template, so the tables are compiled
// only in the files that use them.
#define API_SCHEMA(Struct, ...)                                                             \
  template <class = void>                                                                   \
  constexpr auto GetSchema(const Struct* /*tag*/) {                                         \
    using Self = Struct;                                                                    \
    return ::penstock::api::internal::MakeSchema<Self>(#Struct __VA_OPT__(, ) __VA_ARGS__); \
  }                                                                                         \
  static_assert(std::is_aggregate_v<Struct>)

// `member`, followed by any designated initializers of FieldSpec.
#define FIELD(member, ...) \
  ::penstock::api::internal::MakeField<&Self::member>(#member, {__VA_ARGS__})
