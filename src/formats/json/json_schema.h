#pragma once

#include <algorithm>
#include <unordered_map>

#include "base/context.h"
#include "columnar/json_text.h"
#include "formats/tabular/column_inference.h"
#include "formats/tabular/input.h"
#include "formats/tabular/table.h"

namespace penstock::tabular {

struct StringViewHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// The inferred schema of the values at one JSON path.
struct JsonSchemaNode {
  explicit JsonSchemaNode(const Options& options) : inference(options) {}

  // Returns the index of `key`, or `keys.size()` if absent. `index_hint` is tried first, because
  // most records list their keys in the same order.
  size_t FindKey(std::string_view key, size_t index_hint) const {
    if (index_hint < keys.size() && keys[index_hint] == key) return index_hint;
    const auto entry = index_by_key.find(key);
    return entry == index_by_key.end() ? keys.size() : entry->second;
  }

  ColumnInference inference;
  bool has_scalars = false;
  bool has_arrays = false;
  bool has_objects = false;
  bool is_json_typed = false;
  size_t file_count = 0;        // The number of files in which this member occurs.
  uint64_t last_object_id = 0;  // The id of the last object that had this member.
  std::vector<std::string> keys;
  std::unordered_map<std::string, size_t, StringViewHash, std::equal_to<>> index_by_key;
  std::vector<JsonSchemaNode> children;  // One for each key, or the one for an array's elements.
  ColumnPlan plan;
};

inline Cell ConvertToCell(const JsonToken& token, const Options& options, std::string& scratch) {
  if (token.kind == JsonToken::Kind::kNumber) return {token.text, CellKind::kNumber};
  if (token.kind == JsonToken::Kind::kBoolean) return {token.text, CellKind::kBoolean};
  const std::string_view text = DecodeJsonString(token, scratch);
  return {text,
          std::ranges::contains(options.null_texts, text) ? CellKind::kEmpty : CellKind::kString};
}

struct JsonFiles {
  std::vector<Input> inputs;
  Options options;
  JsonSchemaNode root{options};
  bool is_records = false;  // Whether each key of `root` is a column.
};

// Reads `files.inputs` completely. Sets `files.root` and `files.is_records`, and the columns, the
// row count and the warnings of `table`.
Result<> InferJsonSchema(JsonFiles& files, Table& table, const Context& context);

}  // namespace penstock::tabular
