#include "columnar/type.h"

#include <array>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

struct TypeTraits {
  std::string_view name;
  size_t width = 0;
};

// Indexed by `TypeId`.
constexpr auto kTraits = std::to_array<TypeTraits>({
    {"VARCHAR"},
    {"BOOLEAN", 1},
    {"TINYINT", 1},
    {"SMALLINT", 2},
    {"INTEGER", 4},
    {"BIGINT", 8},
    {"UTINYINT", 1},
    {"USMALLINT", 2},
    {"UINTEGER", 4},
    {"UBIGINT", 8},
    {"HUGEINT", 16},
    {"FLOAT", 4},
    {"DOUBLE", 8},
    {"DECIMAL", 8},
    {"DATE", 4},
    {"TIME", 8},
    {"TIMESTAMP", 8},
    {"TIMESTAMP_NS", 8},
    {"TIMESTAMP WITH TIME ZONE", 8},
    {"INTERVAL", 16},
    {"UUID", 16},
    {"VARCHAR"},
    {"JSON"},
    {"BLOB"},
    {"VARCHAR"},
    {"LIST"},
    {"STRUCT"},
    {"MAP"},
});
static_assert(kTraits.size() == static_cast<size_t>(TypeId::kMap) + 1);

}  // namespace

size_t GetByteWidth(const Type& type) {
  if (type.id == TypeId::kDecimal && type.precision > 18) return sizeof(Int128);
  return kTraits[static_cast<size_t>(type.id)].width;
}

std::string FormatTypeName(const Type& type) {
  const std::string_view name = kTraits[static_cast<size_t>(type.id)].name;
  if (type.id == TypeId::kDecimal) return Format("{}({},{})", name, type.precision, type.scale);
  if (type.id == TypeId::kList) return FormatTypeName(type.children.front()) + "[]";
  if (type.children.empty()) return std::string(name);
  std::vector<std::string> parts;
  for (size_t i = 0; i < type.children.size(); ++i) {
    const std::string label = type.names.empty() ? "" : QuoteByDoubling(type.names[i], '"') + " ";
    parts.push_back(label + FormatTypeName(type.children[i]));
  }
  return Format("{}({})", name, JoinStrings(parts, ", "));
}

}  // namespace penstock
