#include "engine/worker/parquet_scan/virtual_columns.h"

#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "engine/worker/parquet_scan/functions.h"
#include "engine/worker/statement.h"
#include "formats/parquet/scan_columns.h"

namespace penstock::engine {
namespace {

class StarEditor {
 public:
  StarEditor(const Statement& statement, const std::string& column_name)
      : statement_(statement), column_name_(column_name) {}

  // Edits the SELECTs from token `first` up to the bracket that closes their nesting level.
  void EditSelects(size_t first) {
    for (size_t end = first; end < statement_.size(); first = end + 1) {
      end = statement_.FindToken(first, {"union", "except", "intersect"});
      EditSelect(first, end);
      if (!statement_.HasToken(end, {"union", "except", "intersect"})) return;
    }
  }

  const TokenEdits& edits() const { return edits_; }

 private:
  bool IsColumnName(size_t index) const {
    return statement_.GetToken(index).kind != sql::TokenKind::kString &&
           EqualsIgnoringCase(statement_.UnquoteToken(index), column_name_);
  }

  // Returns the lowercase names and aliases of the Parquet scans in tokens [`first`, `end`).
  std::vector<std::string> FindScanNames(size_t first, size_t end) const {
    std::vector<std::string> names;
    const TokenTexts separators = {"from", "join", ","};
    for (size_t i = statement_.FindToken(first, {"from"}); i < end;
         i = statement_.FindToken(i + 1, separators)) {
      const std::string path = ToLower(statement_.UnquoteToken(i + 1));
      size_t alias_index = i + 2;
      if (statement_.HasToken(i + 3, {kParquetQueryFunction})) {
        alias_index = statement_.FindToken(i + 3, {}) + 1;
        if (statement_.HasToken(alias_index + 1, {"ordinality"})) alias_index += 2;
      } else if (path.ends_with(".parquet")) {
        names.push_back(fs::path(path).stem());
      } else {
        continue;
      }
      names.push_back(ToLower(statement_.UnquoteToken(
          statement_.HasToken(alias_index, {"as"}) ? alias_index + 1 : alias_index)));
    }
    return names;
  }

  void EditStar(size_t star_index) {
    if (!statement_.HasToken(star_index + 1, {"exclude"})) {
      edits_[star_index] = Format("* EXCLUDE ({})", column_name_);
      return;
    }
    const bool has_list = statement_.HasToken(star_index + 2, {"("});
    const size_t end = has_list ? statement_.FindToken(star_index + 3, {}) : star_index + 3;
    for (size_t i = star_index + 2; i < end; ++i) {
      if (IsColumnName(i)) return;
    }
    edits_[star_index + 2] =
        has_list ? Format("({}, ", column_name_)
                 : Format("({}, {})", column_name_, statement_.GetToken(star_index + 2).text);
  }

  void EditSelect(size_t first, size_t end) {
    const std::vector<std::string> scan_names = FindScanNames(first, end);
    if (scan_names.empty() || std::ranges::none_of(std::views::iota(first, end), [&](size_t index) {
          return IsColumnName(index);
        })) {
      return;
    }
    if (statement_.FindToken(first, {"select", "update", "delete"}) >= end) {
      edits_[statement_.FindToken(first, {"from"})] =
          Format("SELECT * EXCLUDE ({}) FROM", column_name_);
    }
    for (size_t i = statement_.FindToken(first, {"*"}); i < end;
         i = statement_.FindToken(i + 1, {"*"})) {
      if (statement_.HasToken(i - 1, {"select", "distinct", "all", ","})) EditStar(i);
    }
    // `FindToken` skips a token that follows a dot, so search for the dot of `alias.*`.
    for (size_t i = statement_.FindToken(first, {"."}); i < end;
         i = statement_.FindToken(i + 1, {"."})) {
      if (statement_.HasToken(i + 1, {"*"}) &&
          ContainsString(scan_names, ToLower(statement_.UnquoteToken(i - 1)))) {
        EditStar(i + 1);
      }
    }
  }

  const Statement& statement_;
  const std::string& column_name_;
  TokenEdits edits_;
};

}  // namespace

std::optional<std::string> FindMissingVirtualColumn(const Error& error,
                                                    const ScanContext& context) {
  if (context.files_by_arguments.empty() || !error.message.starts_with("Binder Error")) {
    return std::nullopt;
  }
  const std::string first_line = ToLower(error.message.substr(0, error.message.find('\n')));
  for (const std::string& name : parquet_files::kVirtualColumns) {
    if (first_line.contains(name) && !context.virtual_columns.contains(name)) return name;
  }
  return std::nullopt;
}

Result<std::string> ExcludeFromStars(std::string_view text, const std::string& column_name) {
  const Statement statement = TRY(Statement::Parse(text));
  StarEditor editor(statement, column_name);
  editor.EditSelects(0);
  for (size_t i = 0; i < statement.size(); ++i) {
    if (statement.HasToken(i, {"("})) editor.EditSelects(i + 1);
  }
  return statement.ApplyEdits(editor.edits());
}

}  // namespace penstock::engine
