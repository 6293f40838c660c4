#include "engine/worker/readers/rewrite.h"

#include "base/format.h"
#include "base/text.h"
#include "engine/worker/parquet_export.h"
#include "engine/worker/parquet_scan/functions.h"
#include "engine/worker/statement.h"

namespace penstock::engine {
namespace {

// Returns the token index of the name of the argument after `separator_index`, or nullopt if it is
// positional. DuckDB prints a view's `name = value` in parentheses.
std::optional<size_t> FindArgumentName(const Statement& statement, size_t separator_index) {
  const size_t name = separator_index + (statement.HasToken(separator_index + 1, {"("}) ? 2 : 1);
  return statement.HasToken(name + 1, {"=", ":"}) ? std::optional(name) : std::nullopt;
}

// Returns the lowercase argument names of the call whose parenthesis is at `open_index`.
std::vector<std::string> ListArgumentNames(const Statement& statement, size_t open_index) {
  std::vector<std::string> names;
  for (size_t index = open_index; statement.HasToken(index, {"(", ","});
       index = statement.FindToken(index + 1, {","})) {
    if (const auto name = FindArgumentName(statement, index)) {
      names.push_back(ToLower(statement.UnquoteToken(*name)));
    }
  }
  return names;
}

// Redirects the call at `index` to the engine's reader, unless its `columns` option sets all types.
void RedirectTextReader(const Statement& statement, size_t index, TokenEdits& edits) {
  const std::string function_name = ToLower(statement.UnquoteToken(index));
  const bool is_csv = function_name.contains("csv");
  const std::string builtin_name = is_csv ? "read_csv" : "read_json";
  const size_t close_index = statement.FindToken(index + 2, {});
  if (close_index >= statement.size() || close_index == index + 2) return;
  const std::vector<std::string> argument_names = ListArgumentNames(statement, index + 1);
  const bool lacks_format =
      function_name.contains("ndjson") && !ContainsString(argument_names, "format");
  edits[index] =
      ContainsString(argument_names, "columns") ? builtin_name : "penstock_" + builtin_name;
  edits[close_index] = lacks_format ? ", format = 'newline_delimited')" : ")";
}

// Returns the index of the first token of the qualified name that ends at `name_index`. Returns
// nullopt if the name is being defined or dropped, or its schema cannot hold a built-in function.
std::optional<size_t> FindBuiltInCall(const Statement& statement, size_t name_index) {
  static const std::vector<std::string> kQualifiers = {"main", "system", "temp", "workspace"};
  size_t first = name_index;
  for (; statement.HasToken(first - 1, {"."}); first -= 2) {
    if (!ContainsString(kQualifiers, ToLower(statement.UnquoteToken(first - 2))))
      return std::nullopt;
  }
  if (statement.HasToken(first - 1, {"macro", "function", "exists"})) return std::nullopt;
  return first;
}

// Turns `read_parquet(paths, name = value)` into a scan with those arguments as a JSON object.
void RedirectParquet(const Statement& statement, size_t name_index, TokenEdits& edits,
                     ReaderContext& reader_context) {
  const size_t open_index = name_index + 1;
  const size_t close_index = statement.FindToken(open_index + 1, {});
  if (close_index >= statement.size() || close_index == open_index + 1) return;
  for (const std::string& option : ListArgumentNames(statement, open_index)) {
    if (option != "schema" && option != "encryption_config") continue;
    reader_context.AddWarning(Format(
        "The option {} passes the files to DuckDB's own reader, which misreads decimals of more "
        "than 38 digits, truncates nanoseconds and casts every file to one schema.",
        option));
    edits[name_index] = "read_parquet";
    return;
  }
  std::string options_start = ", 'options', json_object(";
  for (size_t comma_index = statement.FindToken(open_index + 1, {","}); comma_index < close_index;
       comma_index = statement.FindToken(comma_index + 1, {","})) {
    const auto name = FindArgumentName(statement, comma_index);
    if (!name) continue;
    edits[comma_index] = std::exchange(options_start, ",");
    if (*name > comma_index + 1)
      edits[comma_index + 1] = edits[statement.FindToken(*name, {})] = "";
    edits[*name] = QuoteByDoubling(ToLower(statement.UnquoteToken(*name)), '\'');
    edits[*name + 1] = ",";
    // Remove the second character of := or =>.
    if (statement.HasToken(*name + 2, {"=", ">"})) edits[*name + 2] = "";
  }
  std::string suffix;
  // query() accepts WITH ORDINALITY, and ignores it.
  if (statement.HasToken(close_index + 1, {"with"}) &&
      statement.HasToken(close_index + 2, {"ordinality"})) {
    suffix = std::exchange(options_start, ",") + "'with ordinality', true";
  }
  edits[name_index] = "query";
  edits[open_index] = Format("({}(json_object('paths', ", kParquetQueryFunction);
  edits[close_index] = suffix + (options_start == "," ? "))))" : ")))");
}

// Redirects a call of one of DuckDB's readers to the engine's reader, with or without a qualifier.
void RedirectReaderCall(const Statement& statement, size_t name_index, TokenEdits& edits,
                        ReaderContext& reader_context) {
  static const std::vector<std::string> kTextReaders = {"read_csv",    "read_csv_auto",
                                                        "read_json",   "read_json_auto",
                                                        "read_ndjson", "read_ndjson_auto"};
  const std::string name = ToLower(statement.UnquoteToken(name_index));
  const bool is_parquet = name == "read_parquet" || name == "parquet_scan";
  if (!is_parquet && !ContainsString(kTextReaders, name)) return;
  const auto first = FindBuiltInCall(statement, name_index);
  if (!first) return;
  for (size_t i = *first; i < name_index; ++i) edits[i] = "";
  if (is_parquet) {
    RedirectParquet(statement, name_index, edits, reader_context);
  } else {
    RedirectTextReader(statement, name_index, edits);
  }
}

// Rewrites `COPY t FROM 'x.parquet'` as an INSERT. Returns nullopt for any other statement.
std::optional<std::string> RewriteParquetImport(const Statement& statement) {
  const size_t command_index = statement.command_index();
  if (!statement.HasToken(command_index, {"copy"}) || statement.effect().name.empty())
    return std::nullopt;
  const size_t path = statement.FindToken(command_index, {"from"}) + 1;
  const size_t after_path =
      statement.HasToken(path, {"("}) ? statement.FindToken(path + 1, {}) + 1 : path + 1;
  if (!IsParquetCopy(statement, path)) return std::nullopt;
  std::string arguments(statement.GetTextRange(path, after_path));
  for (size_t i = statement.FindToken(after_path, {"("}); statement.HasToken(i, {"(", ","});) {
    const size_t name = i + 1;
    i = statement.FindToken(name, {","});
    if (statement.HasToken(name, {"format"})) continue;
    const std::string_view value = statement.GetTextRange(name + 1, i);
    arguments += Format(", {} = {}", statement.GetToken(name).text, value.empty() ? "true" : value);
  }
  return statement.ReplaceRange(
      command_index, statement.size(),
      Format("INSERT INTO {} SELECT * FROM read_parquet({})",
             statement.GetTextRange(command_index + 1, path - 1), arguments));
}

// The argument of query() may be computed, so `kRewriteFunction` rewrites it at bind time.
void DeferRewriteToBind(const Statement& statement, size_t index, TokenEdits& edits) {
  const size_t close_index = statement.FindToken(index + 2, {","});
  const size_t first = FindBuiltInCall(statement, index).value_or(index);
  const bool is_table =
      statement.HasToken(first - 1, {"from", "join", ",", "lateral", "using", "call", "pivot",
                                     "unpivot", "pivot_wider", "pivot_longer"});
  const bool defines_cte = statement.HasToken(close_index + 1, {"as"}) &&
                           statement.HasToken(close_index + 2, {"(", "materialized", "not"});
  if (!is_table || defines_cte || close_index == index + 2 ||
      !statement.HasToken(close_index, {")"}))
    return;
  edits[index + 1] = Format("({}(", kRewriteFunction);
  edits[close_index] = "))";
}

// Escapes `[` in the path at `index` if it names an existing file, as the engine's readers do.
void EscapeWildcards(const Statement& statement, size_t index, TokenEdits& edits) {
  const std::string path = statement.UnquoteToken(index);
  std::error_code ignored;
  if (!path.contains('[') || !fs::is_regular_file(path, ignored)) return;
  edits[index] = QuoteByDoubling(ReplaceAll(path, "[", "[[]"), '\'');
}

}  // namespace

std::string BuildReaderMacroSql(bool is_temporary) {
  std::string statements;
  for (const std::string_view format : {"csv", "json"}) {
    statements += Format(
        "CREATE {0} MACRO IF NOT EXISTS read_{1}_auto(path) AS TABLE FROM penstock_read_{1}(path);",
        is_temporary ? "TEMP" : "", format);
  }
  return statements + Format(
                          "CREATE {} MACRO IF NOT EXISTS parquet_scan(path) AS TABLE FROM "
                          "query({}(json_object('paths', path)));",
                          is_temporary ? "TEMP" : "", kParquetQueryFunction);
}

Result<std::string> RewriteForReaders(std::string_view text, ReaderContext& reader_context) {
  const Statement statement = TRY(Statement::Parse(text));
  // Other databases lack the persistent macros, so define temporary ones.
  if (statement.ChangesSchema() || statement.HasToken(0, {"attach"})) {
    return BuildReaderMacroSql(true) + std::string(text);
  }
  if (const auto insert = RewriteParquetImport(statement))
    return RewriteForReaders(*insert, reader_context);
  TokenEdits edits;
  for (size_t index = 1; index < statement.size(); ++index) {
    if (statement.GetToken(index).kind == sql::TokenKind::kString) {
      const bool is_table = statement.HasToken(index - 1, {"from", "join"}) &&
                            !statement.HasToken(index - 2, {"distinct"});
      if (is_table || statement.HasToken(index - 2, {"read_text", "read_blob"})) {
        EscapeWildcards(statement, index, edits);
      }
    } else if (statement.HasToken(index + 1, {"("}) &&
               EqualsIgnoringCase(statement.UnquoteToken(index), "query")) {
      DeferRewriteToBind(statement, index, edits);
    } else if (statement.HasToken(index + 1, {"("})) {
      RedirectReaderCall(statement, index, edits, reader_context);
    }
  }
  return statement.ApplyEdits(edits);
}

}  // namespace penstock::engine
