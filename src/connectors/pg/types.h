#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "columnar/type.h"

namespace penstock::connectors::pg {

// Selects how a type's values are decoded. `kPrintedText` and `kUnsupported` have no binary
// decoder.
enum class Kind : uint8_t {
  kBoolean,
  kInt16,
  kInt32,
  kInt64,
  kOid,
  kFloat,
  kDouble,
  kNumeric,
  kMoney,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kInterval,
  kUuid,
  kPaddedText,  // char(n)
  kText,
  kJson,
  kJsonb,
  kBytea,
  kPrintedText,  // A string type whose binary format differs from its text.
  kUnsupported,  // DuckDB has no equivalent, so it is stored in the server's text format.
};

struct SourceType {
  Kind kind = Kind::kUnsupported;  // For an array, the kind of its elements.
  int modifier = -1;               // The server's typmod; for money, the number of decimals.
  bool is_array = false;
  std::string name;  // The type name. Set only for `kUnsupported` and `kPrintedText`.

  bool HasBinaryDecoder() const { return !is_array && kind < Kind::kPrintedText; }
  // Returns true if a value of this type has no small size limit.
  bool IsUnbounded() const;
  Type GetColumnType() const;
};

// The built-in types, and the types that one session has loaded from its server's `pg_type`.
class TypeCatalog {
 public:
  // A row of pg_type.
  struct Entry {
    std::string name;
    char category = 0;
    uint32_t base = 0;  // The base type OID of a domain.
    int modifier = -1;
    uint32_t element = 0;  // The element type OID of an array.
  };

  // Returns nullopt until the type `oid` and its base and element types have been added.
  std::optional<SourceType> Find(uint32_t oid, int modifier) const {
    return Find(oid, modifier, 0);
  }
  void Add(uint32_t oid, Entry entry) { entries_[oid] = std::move(entry); }

 private:
  std::optional<SourceType> Find(uint32_t oid, int modifier, int depth) const;

  std::map<uint32_t, Entry> entries_;
};

}  // namespace penstock::connectors::pg
