#include "formats/json/json_reader.h"

#include "formats/json/json_records.h"
#include "formats/json/json_schema.h"

namespace penstock::tabular {
namespace {

using Kind = JsonToken::Kind;

constexpr JsonToken kNullToken;

// The second pass, which converts the records of one file to the inferred types.
class JsonRowAppender {
 public:
  JsonRowAppender(const JsonFiles& files, size_t file_index, JsonRecords records)
      : files_(files), file_index_(file_index), records_(std::move(records)) {}

  Result<bool> operator()(std::span<Column* const> columns) {
    const JsonToken* record = TRY(records_.Next());
    if (record == nullptr) return false;
    const bool matches_schema =
        files_.is_records
            ? AppendMembers(*record, files_.root, [&](size_t i) { return columns[i]; })
            : columns[0] == nullptr || AppendValue(*record, files_.root, *columns[0]);
    if (!matches_schema) return MakeFileChangedError(files_.inputs[file_index_].name);
    return true;
  }

 private:
  bool AppendValue(const JsonToken& token, const JsonSchemaNode& node, Column& column) {
    const TypeId id = node.plan.type.id;
    if (token.kind == Kind::kNull) {
      column.AppendNull();
      return true;
    }
    if (id == TypeId::kJson) {
      column.AppendBytes(token.text);
      return true;
    }
    if (id == TypeId::kStruct) {
      if (!AppendMembers(token, node, [&](size_t i) { return &column.child(i); })) return false;
    } else if (id == TypeId::kList) {
      if (token.kind != Kind::kArray) return false;
      for (const JsonToken* item = token.GetFirstChild(); item != token.GetNextSibling();
           item = item->GetNextSibling()) {
        if (!AppendValue(*item, node.children.front(), column.child())) return false;
      }
    } else {
      return token.kind < Kind::kArray &&
             AppendCell(ConvertToCell(token, files_.options, text_), node.plan, file_index_,
                        files_.options, column, scratch_);
    }
    column.FinishNestedValue();
    return true;
  }

  bool AppendMembers(const JsonToken& object, const JsonSchemaNode& node,
                     const std::function<Column*(size_t)>& get_column) {
    if (object.kind != Kind::kObject && object.kind != Kind::kNull) return false;
    // `members_` is a stack shared by nested objects. Each object's values are indexed by key
    // index.
    const size_t stack_offset = members_.size();
    members_.resize(stack_offset + node.keys.size());
    size_t index = SIZE_MAX;
    for (const JsonToken* key = object.GetFirstChild(); key != object.GetNextSibling();
         key = key->GetNextSibling()->GetNextSibling()) {
      index = node.FindKey(DecodeJsonString(*key, text_), index + 1);
      if (index == node.keys.size()) return false;
      if (members_[stack_offset + index] == nullptr)
        members_[stack_offset + index] = key->GetNextSibling();
    }
    for (size_t i = 0; i < node.keys.size(); ++i) {
      Column* column = get_column(i);
      if (column == nullptr) continue;
      const JsonToken* member = members_[stack_offset + i];
      if (!AppendValue(member == nullptr ? kNullToken : *member, node.children[i], *column))
        return false;
    }
    members_.resize(stack_offset);
    return true;
  }

  const JsonFiles& files_;
  size_t file_index_;
  JsonRecords records_;
  std::vector<const JsonToken*> members_;
  std::string text_;
  std::string scratch_;
};

}  // namespace

Result<Table> ReadJson(const std::vector<Input>& inputs, const Options& options,
                       const Context& context) {
  const auto files = std::make_shared<JsonFiles>(inputs, options);
  Table table{.file_count = inputs.size()};
  TRY(InferJsonSchema(*files, table, context));
  table.open = [files](size_t file_index) -> Result<RowAppender> {
    return JsonRowAppender(*files, file_index,
                           TRY(JsonRecords::Open(files->inputs[file_index], files->options)));
  };
  return table;
}

}  // namespace penstock::tabular
