#include "http_client/rows.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"
#include "crypto/digest.h"
#include "http_client/client.h"

namespace penstock::http_client {
namespace {

Type BuildColumnType(const WireType& wire_type) {
  Type type = wire_type.type;
  for (const WireType& child : wire_type.children) type.children.push_back(BuildColumnType(child));
  return type;
}

// The column's declared type is a binary float, so the nearest float to `text` is the exact value.
template <class Float>
bool AppendNearestFloat(Column& column, std::string_view text) {
  const std::optional<Float> value = ParseNumber<Float>(text);
  if (value) column.Append(*value);
  return value.has_value();
}

}  // namespace

bool DecodeBase64Value(std::string_view wire_text, std::string& out) {
  const std::optional<std::string> bytes = DecodeBase64(wire_text);
  if (bytes) out += *bytes;
  return bytes.has_value();
}

WireType WireType::MakeList(WireType element) {
  return {.type = {TypeId::kList}, .children = {std::move(element)}};
}

WireType WireType::MakeMap(WireType key, WireType value) {
  // The keys of a JSON object are strings, so a map key of a nested type arrives as text.
  if (!key.children.empty()) key = MakeScalar(TypeId::kText);
  return {.type = {TypeId::kMap}, .children = {std::move(key), std::move(value)}};
}

WireType WireType::MakeStruct(std::vector<std::string> names, std::vector<WireType> members) {
  if (members.empty()) return MakeScalar(TypeId::kJson);
  MakeNamesUnique(names);
  return {.type = {.id = TypeId::kStruct, .names = std::move(names)},
          .children = std::move(members)};
}

void RowWriter::AddColumn(std::string name, WireType wire_type) {
  batch_.fields.push_back({.name = std::move(name), .column = Column(BuildColumnType(wire_type))});
  wire_types_.push_back(std::move(wire_type));
}

const Node& RowWriter::GetRowCells(const Node& row) const {
  return *(layout_ == RowLayout::kWrapped ? &row["f"] : &row);
}

const Node& RowWriter::GetCellValue(const Node& member) const {
  return *(layout_ == RowLayout::kWrapped ? &member["v"] : &member);
}

RowWriter::AppendStatus RowWriter::AppendLeaf(const Node& value, WireType& wire_type,
                                              Column& column) {
  const TypeId id = wire_type.type.id;
  std::string_view text = value.text();
  if (value.is_nested() || wire_type.decoder) {
    scratch_.clear();
    if (value.is_nested()) {
      if (id != TypeId::kText && id != TypeId::kJson) return AppendStatus::kMalformed;
      value.AppendJson(scratch_);
    } else if (!wire_type.decoder(text, scratch_)) {
      return AppendStatus::kMalformed;
    }
    text = scratch_;
  } else if (id == TypeId::kText) {
    column.AppendBytes(text);  // The parser has checked that it is UTF-8.
    return AppendStatus::kOk;
  }
  if (id == TypeId::kDouble  ? AppendNearestFloat<double>(column, text)
      : id == TypeId::kFloat ? AppendNearestFloat<float>(column, text)
                             : AppendParsed(column, text)) {
    return AppendStatus::kOk;
  }
  too_narrow_type_ = &wire_type;
  return id == TypeId::kText ? AppendStatus::kMalformed : AppendStatus::kTooNarrow;
}

RowWriter::AppendStatus RowWriter::AppendMap(const Node& value, WireType& wire_type,
                                             Column& column) {
  if (value.kind() != Node::Kind::kObject) return AppendStatus::kMalformed;
  size_t child_index = 0;
  for (const Node& item : value) {
    const AppendStatus status =
        AppendValue(item, wire_type.children[child_index], column.child(child_index));
    if (status != AppendStatus::kOk) return status;
    child_index ^= 1;
  }
  column.FinishNestedValue();
  return AppendStatus::kOk;
}

RowWriter::AppendStatus RowWriter::AppendValue(const Node& value, WireType& wire_type,
                                               Column& column) {
  if (value.is_null()) {
    column.AppendNull();
    return AppendStatus::kOk;
  }
  if (wire_type.children.empty()) return AppendLeaf(value, wire_type, column);
  if (wire_type.type.id == TypeId::kMap) return AppendMap(value, wire_type, column);

  const bool is_struct = wire_type.type.id == TypeId::kStruct;
  const Node& members = is_struct ? GetRowCells(value) : value;
  if (members.kind() != Node::Kind::kArray) return AppendStatus::kMalformed;
  size_t index = 0;
  for (const Node& member : members) {
    if (index == wire_type.children.size()) return AppendStatus::kMalformed;
    const AppendStatus status =
        AppendValue(GetCellValue(member), wire_type.children[index], column.child(index));
    if (status != AppendStatus::kOk) return status;
    if (is_struct) ++index;
  }
  if (is_struct && index != wire_type.children.size()) return AppendStatus::kMalformed;
  column.FinishNestedValue();
  return AppendStatus::kOk;
}

Result<> RowWriter::AddCell(const Node& cell, size_t index) {
  Field& field = batch_.fields[index];
  const size_t previous_row_count = field.column.size();
  while (true) {
    const AppendStatus status = AppendValue(cell, wire_types_[index], field.column);
    if (status == AppendStatus::kOk) return {};
    if (status == AppendStatus::kMalformed) {
      return MakeBadReplyError(
          service_, Format("sent a value for \"{}\" in row {} that is not a {}", field.name,
                           row_count_ + 1, FormatTypeName(field.column.type())));
    }
    field.column.Truncate(previous_row_count);
    WireType& leaf = *too_narrow_type_;
    const Type narrow_type = leaf.type;
    if (const std::optional<Type> wider_type = std::exchange(leaf.wider_type, std::nullopt)) {
      leaf.type = *wider_type;
      if (WidenField(field, BuildColumnType(wire_types_[index]))) continue;
    }
    leaf.type = {TypeId::kText};
    if (!WidenField(field, BuildColumnType(wire_types_[index]))) {
      return MakeError(code::kInternal,
                       Format("The column \"{}\" cannot be converted to text.", field.name));
    }
    warnings_.push_back(
        Format("Column \"{}\" has a value that {} cannot hold exactly, so it is {}.", field.name,
               FormatTypeName(narrow_type), FormatTypeName(field.column.type())));
  }
}

Result<> RowWriter::AddRows(const Node& rows) {
  if (rows.kind() != Node::Kind::kArray && !rows.is_null()) {
    return MakeBadReplyError(service_, "sent rows that are not an array");
  }
  for (const Node& row : rows) {
    if (is_full()) break;
    size_t index = 0;
    for (const Node& cell : GetRowCells(row)) {
      if (index < wire_types_.size()) TRY(AddCell(GetCellValue(cell), index));
      ++index;
    }
    if (index != wire_types_.size() || index == 0) {
      return MakeBadReplyError(
          service_, Format("sent a row of {} values for {} columns", index, wire_types_.size()));
    }
    TRY(EndRow());
  }
  return {};
}

Result<> RowWriter::EndRow() {
  ++row_count_;
  const bool is_batch_full = batch_.row_count() >= Batch::kTargetRows ||
                             (row_count_ % 16 == 0 && batch_.GetByteSize() >= Batch::kTargetBytes);
  return is_batch_full ? Flush() : Result<>();
}

Result<> RowWriter::Flush() {
  TRY(context_.CheckActive());
  has_flushed_ = true;
  return sink_.Write(batch_);
}

Result<std::vector<std::string>> RowWriter::Finish(std::optional<uint64_t> expected_row_count) {
  if (!has_columns()) return MakeBadReplyError(service_, "sent a result with no columns");
  if (expected_row_count && *expected_row_count != row_count_ && !is_full()) {
    return MakeBadReplyError(
        service_, Format("reported {} rows but sent {}", *expected_row_count, row_count_));
  }
  if (batch_.row_count() > 0 || !has_flushed_) TRY(Flush());
  return std::move(warnings_);
}

Result<> TextRows::Write(Batch& batch) {
  names.clear();
  for (const Field& field : batch.fields) names.push_back(field.name);
  for (size_t index = 0; index < batch.row_count(); ++index) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Field& field : batch.fields) {
      std::string& cell = row.emplace_back();
      if (!field.column.IsNull(index)) AppendPlainText(field.column, index, cell);
    }
  }
  batch = batch.CloneEmpty();
  return {};
}

const std::string& TextRows::GetCell(const std::vector<std::string>& row,
                                     std::string_view name) const {
  static const std::string kEmpty;
  for (size_t index = 0; index < names.size(); ++index) {
    if (EqualsIgnoringCase(names[index], name)) return row[index];
  }
  return kEmpty;
}

std::vector<std::string> TextRows::GetColumnCells(std::string_view name) const {
  std::vector<std::string> cells;
  for (const auto& row : rows) cells.push_back(GetCell(row, name));
  return cells;
}

}  // namespace penstock::http_client
