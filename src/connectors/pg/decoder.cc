#include "connectors/pg/decoder.h"

#include "base/format.h"
#include "columnar/convert.h"
#include "connectors/pg/text.h"
#include "sql/padding.h"

namespace penstock::connectors::pg {
namespace {

constexpr size_t kMaxDimensions = 6;  // PostgreSQL's MAXDIM.

}  // namespace

Decoder::Decoder(SourceType type, bool is_binary)
    : type_(std::move(type)),
      is_binary_(is_binary),
      append_(is_binary ? GetBinaryAppender(type_) : GetTextAppender(type_.kind)),
      fast_path_(type_.is_array ? nullptr : append_) {}

Field Decoder::MakeField(std::string name) const {
  return {std::move(name), Column(type_.GetColumnType()), PrintAsServer};
}

// An array type has no dimension count, so the first non-empty value determines the nesting depth.
bool Decoder::AppendList(Field& field, std::string_view text) {
  if (text != "{}" && !std::exchange(has_elements_, true)) {
    Type nested_type = type_.GetColumnType();
    const size_t depth = std::min(text.find_first_not_of('{'), kMaxDimensions);
    for (size_t level = 1; level < depth; ++level)
      nested_type = MakeListType(std::move(nested_type));
    WidenField(field, nested_type);
  }
  return AppendArray(field.column, text, append_);
}

bool Decoder::AppendSlowPath(Field& field, std::string_view bytes) {
  if (type_.is_array && !is_text_ && AppendList(field, bytes)) return true;
  std::string text;
  if (is_binary_) {
    if (Column scratch_column(type_.GetColumnType()); is_text_ && append_(scratch_column, bytes)) {
      PrintAsServer(scratch_column, 0, text);
    } else if (!PrintUnrepresentableValue(type_.kind, bytes, text)) {
      return false;
    }
    bytes = text;
  }
  if (!std::exchange(is_text_, true)) {
    fast_path_ = nullptr;
    WidenField(field, {TypeId::kText});
  }
  if (type_.kind != Kind::kPaddedText) {
    AppendParsedOrWiden(field, bytes);
  } else if (type_.is_array) {
    AppendParsedOrWiden(field, TrimArrayPadding(bytes));
  } else {
    AppendParsedOrWiden(field, sql::TrimCharPadding(bytes));
  }
  return true;
}

std::optional<std::string> Decoder::GetWarning(const Field& field) const {
  if (is_text_ && field.column.type().id == TypeId::kBlob) {
    return Format("Column \"{}\" has text that is not UTF-8, so it is binary.", field.name);
  }
  if (is_text_) {
    return Format("Column \"{}\" has a value that {} cannot hold, so it is the server's text.",
                  field.name, FormatTypeName(type_.GetColumnType()));
  }
  if (type_.kind != Kind::kUnsupported) return std::nullopt;
  return Format("Column \"{}\" is the server's text, since DuckDB has no type like {}.", field.name,
                type_.name.empty() ? "its own" : type_.name);
}

}  // namespace penstock::connectors::pg
