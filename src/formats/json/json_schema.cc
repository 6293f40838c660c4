#include "formats/json/json_schema.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "formats/json/json_records.h"
#include "formats/tabular/rows.h"

namespace penstock::tabular {
namespace {

using Kind = JsonToken::Kind;

// An object with more keys than this is assumed to be a map, and gets the JSON type.
constexpr size_t kMaxStructFields = 1000;

// The first pass, which infers the schema.
class InferencePass {
 public:
  explicit InferencePass(const Options& options) : options_(options) {}

  Result<> ObserveRecord(const JsonToken& token, JsonSchemaNode& node, const Input& input,
                         int64_t line) {
    input_ = &input;
    line_ = line;
    root_ = options_.records == false ? nullptr : &node;
    return VisitValue(token, node, 0);
  }

  void EndFile(JsonSchemaNode& root, FileContext file) {
    VisitNodes(root, [&](const JsonSchemaNode& node) {
      node.inference.UpdateLocale(file.locale);
      node.inference.UpdateLocale(locale_);
    });
    VisitNodes(root, [&](JsonSchemaNode& node) {
      node.inference.EndFile(file);
      node.file_count += node.last_object_id > object_count_before_file_ ? 1 : 0;
    });
    object_count_before_file_ = object_count_;
  }

  // Sets the type of `node` and its descendants, and appends their warnings to `warnings`.
  void FinalizeSchema(JsonSchemaNode& node, const std::string& path,
                      std::vector<std::string>& warnings) {
    Type& type = node.plan.type;
    if (node.is_json_typed || (node.has_objects && node.keys.empty())) {
      type = {TypeId::kJson};
    } else if (node.has_arrays) {
      FinalizeSchema(node.children.front(), path + "[]", warnings);
      type = MakeListType(node.children.front().plan.type);
    } else if (node.has_objects) {
      type = {.id = TypeId::kStruct, .names = node.keys};
      for (std::string& name : type.names) name = EscapeControlCharacters(name);
      for (std::string& rename_warning : MakeNamesUnique(type.names))
        warnings.push_back(std::move(rename_warning));
      for (size_t i = 0; i < node.children.size(); ++i) {
        FinalizeSchema(node.children[i], path + (path.empty() ? "" : ".") + type.names[i],
                       warnings);
        type.children.push_back(node.children[i].plan.type);
      }
    } else {
      node.plan = node.inference.FinalizePlan(path, locale_);
      if (!node.plan.ambiguity_error.empty())
        warnings.push_back(node.plan.ambiguity_error + " It is kept as text.");
      if (!node.plan.warning.empty()) warnings.push_back(node.plan.warning);
    }
  }

 private:
  static void VisitNodes(JsonSchemaNode& node, const std::function<void(JsonSchemaNode&)>& visit) {
    visit(node);
    for (JsonSchemaNode& child : node.children) VisitNodes(child, visit);
  }

  Result<> VisitValue(const JsonToken& token, JsonSchemaNode& node, int64_t depth) {
    if (token.kind == Kind::kNull || node.is_json_typed) return {};
    (token.kind == Kind::kArray    ? node.has_arrays
     : token.kind == Kind::kObject ? node.has_objects
                                   : node.has_scalars) = true;
    if (int{node.has_arrays} + int{node.has_objects} + int{node.has_scalars} > 1 ||
        depth >= options_.max_depth) {
      MarkAsJson(node);
    } else if (token.kind == Kind::kObject) {
      return VisitMembers(token, node, depth + 1);
    } else if (token.kind == Kind::kArray) {
      if (node.children.empty()) node.children.emplace_back(options_);
      for (const JsonToken* item = token.GetFirstChild(); item != token.GetNextSibling();
           item = item->GetNextSibling()) {
        TRY(VisitValue(*item, node.children.front(), depth + 1));
      }
    } else if (!node.inference.profile().IsKnownText()) {
      node.inference.profile().ObserveCell(ConvertToCell(token, options_, scratch_), line_);
    }
    return {};
  }

  Result<> VisitMembers(const JsonToken& object, JsonSchemaNode& node, int64_t depth) {
    const uint64_t object_id = ++object_count_;
    size_t index = SIZE_MAX;
    for (const JsonToken* key = object.GetFirstChild(); key != object.GetNextSibling();
         key = key->GetNextSibling()->GetNextSibling()) {
      const std::string_view name = DecodeJsonString(*key, scratch_);
      index = node.FindKey(name, index + 1);
      if (index == node.keys.size()) {
        const bool exceeds_field_limit = ++field_count_ > 10 * kMaxColumns;
        if (&node == root_ && index == kMaxColumns) return MakeColumnLimitError(input_->name);
        if (&node != root_ && (exceeds_field_limit || index == kMaxStructFields)) {
          MarkAsJson(node);
          return {};
        }
        node.index_by_key.emplace(name, index);
        node.keys.emplace_back(name);
        node.children.emplace_back(options_);
      }
      JsonSchemaNode& child = node.children[index];
      if (std::exchange(child.last_object_id, object_id) == object_id && !options_.ignore_errors) {
        return MakeError(code::kInvalidInput,
                         Format("The record at line {} of {} has the key {} twice.", line_,
                                input_->name, QuoteForMessage(name)),
                         {"To keep the first value of such a key, set ignore_errors = true."});
      }
      TRY(VisitValue(*key->GetNextSibling(), child, depth));
    }
    return {};
  }

  static void MarkAsJson(JsonSchemaNode& node) {
    node.is_json_typed = true;
    node.keys = {};
    node.index_by_key.clear();
    node.children.clear();
  }

  const Options& options_;
  const Input* input_ = nullptr;
  const JsonSchemaNode* root_ = nullptr;  // The node whose keys are the columns.
  int64_t line_ = 0;
  uint64_t object_count_ = 0;
  uint64_t object_count_before_file_ = 0;
  size_t field_count_ = 0;
  InferredLocale locale_;  // Combined over all files.
  std::string scratch_;
};

}  // namespace

Result<> InferJsonSchema(JsonFiles& files, Table& table, const Context& context) {
  auto& [inputs, options, root, is_records] = files;
  InferencePass inference_pass(options);
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Input& input = inputs[index];
    JsonRecords records = TRY(JsonRecords::Open(input, options));
    while (const JsonToken* record = TRY(records.Next())) {
      if (++table.row_count % 256 == 0) TRY(context.CheckActive());
      TRY(inference_pass.ObserveRecord(*record, root, input, records.line()));
    }
    inference_pass.EndFile(root, {.index = index, .name = input.name});
    if (records.unpaired_surrogate_line() > 0) {
      table.warnings.push_back(
          Format("{} has \\u escapes that are half of a surrogate pair, from line {}. Each is read "
                 "as U+FFFD.",
                 input.name, records.unpaired_surrogate_line()));
    }
    if (records.skipped_line_count() > 0) {
      table.warnings.push_back(
          Format("Skipped malformed lines of {}: {}.", input.name, records.skipped_line_count()));
    }
  }
  if (table.row_count == 0)
    table.warnings.push_back(Format("{} contains no records.", inputs[0].name));

  is_records = options.records != false && !root.keys.empty();
  inference_pass.FinalizeSchema(root, is_records ? "" : "json", table.warnings);
  const Type& type = root.plan.type;
  if (!is_records) table.columns.push_back({"json", type});
  for (size_t i = 0; is_records && i < type.names.size(); ++i) {
    table.columns.push_back({.name = type.names[i],
                             .type = type.children[i],
                             .is_missing_in_a_file = root.children[i].file_count < inputs.size()});
  }
  return {};
}

}  // namespace penstock::tabular
