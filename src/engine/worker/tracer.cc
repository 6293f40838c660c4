#include "engine/worker/tracer.h"

#include <optional>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "sql/duckdb_dialect.h"

// DuckDB serializes the parse tree of a SELECT only, so every other kind of statement is first
// converted to a SELECT with the same inputs.
namespace penstock::engine {
namespace {

std::string BuildSelect(std::string_view expressions) { return Format("SELECT {}", expressions); }

std::string ConvertInsertToQuery(const Statement& statement) {
  size_t first = statement.name_end_index();
  while (true) {
    first = statement.FindToken(
        first, {"select", "from", "values", "with", "table", "pivot", "unpivot", "default", "("});
    const bool lists_columns = statement.HasToken(first, {"("}) &&
                               !statement.HasToken(first + 1, {"select", "from", "values", "with",
                                                               "pivot", "unpivot", "("});
    if (!lists_columns) break;
    first = statement.FindToken(first + 1, {}) + 1;
  }
  if (statement.HasToken(first, {"default"})) return "";
  size_t end = statement.FindToken(first, {"conflict", "returning"});
  if (statement.HasToken(end, {"conflict"})) --end;
  return Format("FROM ({})", statement.GetTextRange(first, end));
}

std::string ConvertCopyToQuery(const Statement& statement) {
  const size_t first = statement.command_index() + 1;
  const size_t direction_index = statement.FindToken(first, {"from", "to"});
  if (statement.HasToken(direction_index, {"from"}))
    return Format("FROM {}", statement.GetToken(direction_index + 1).text);
  const size_t end =
      statement.HasToken(first, {"("}) ? direction_index : statement.FindToken(first, {"(", "to"});
  return Format("FROM {}", statement.GetTextRange(first, end));
}

std::string ConvertCreateToQuery(const Statement& statement) {
  const Effect& effect = statement.effect();
  if (effect.kind.empty()) {
    // An enum's values may come from a query.
    const size_t open_index = statement.FindToken(0, {"("});
    const bool from_query = statement.HasToken(open_index + 1, {"select", "from", "with"});
    return from_query ? Format("FROM {}", statement.GetTextRange(open_index, statement.size()))
                      : "";
  }
  size_t first = statement.FindToken(statement.name_end_index(), {"as"}) + 1;
  size_t end = statement.size();
  if (effect.kind == "macro" && !statement.HasToken(first, {"table"})) {
    return BuildSelect(statement.GetTextRange(first, end));
  }
  if (effect.kind == "macro") ++first;
  if (statement.HasToken(end - 1, {"data"}) && statement.HasToken(end - 2, {"with", "no"})) {
    end -= statement.HasToken(end - 2, {"no"}) ? 3 : 2;
  }
  return std::string(statement.GetTextRange(first, end));
}

// Returns an empty string if `statement` has no inputs, and nullopt if it cannot be converted.
std::optional<std::string> ConvertToQuery(const Statement& statement) {
  const size_t command_index = statement.command_index();
  const auto is_command = [&](TokenTexts keywords) {
    return statement.HasToken(command_index, keywords);
  };
  const auto get_clause = [&](TokenTexts keywords) {
    const size_t first = statement.FindToken(command_index, keywords) + 1;
    return statement.GetTextRange(first, statement.FindToken(first, {"returning"}));
  };
  const std::string with_clause =
      std::string(statement.GetTextRange(statement.start_index(), command_index)) + " ";
  if (statement.IsQuery())
    return std::string(statement.GetTextRange(command_index, statement.size()));
  if (is_command({"create"})) return ConvertCreateToQuery(statement);
  if (is_command({"insert"})) return with_clause + ConvertInsertToQuery(statement);
  if (is_command({"update"})) return with_clause + BuildSelect(get_clause({"set"}));
  if (is_command({"delete"})) {
    if (const auto tables = get_clause({"using"}); !tables.empty())
      return with_clause + Format("FROM {}", tables);
    return with_clause + BuildSelect(Format("1, {}", get_clause({"where"})));
  }
  if (is_command({"copy"}) && !statement.HasToken(command_index + 1, {"from"}))
    return ConvertCopyToQuery(statement);
  if (is_command({"call"})) return Format("FROM {}", get_clause({"call"}));
  if (is_command({"set"}))
    return statement.HasToken(command_index + 1, {"variable"})
               ? BuildSelect(get_clause({"=", "to"}))
               : "";
  if (is_command({"abort",    "alter",  "analyze",    "attach", "begin",  "checkpoint",
                  "comment",  "commit", "deallocate", "detach", "drop",   "end",
                  "execute",  "force",  "install",    "load",   "pragma", "reset",
                  "rollback", "start",  "truncate",   "use",    "vacuum"})) {
    return "";
  }
  return std::nullopt;
}

// Returns ", (query)" for each outermost subquery in the tokens [`first`, `end`).
std::string ListSubqueries(const Statement& statement, size_t first, size_t end) {
  std::string subqueries;
  for (size_t i = first; i < end; ++i) {
    if (!statement.HasToken(i, {"("}) || statement.HasToken(i + 1, {"("}) ||
        !statement.StartsQuery(i + 1)) {
      continue;
    }
    const size_t close_index = statement.FindToken(i + 1, {});
    subqueries += Format(", {}", statement.GetTextRange(i, close_index + 1));
    i = close_index;
  }
  return subqueries;
}

// DuckDB serializes no parse tree for a PIVOT whose columns come from the data, or for an UNPIVOT
// of expressions. So each is replaced by a query of its source and of the subqueries in its
// clauses.
std::optional<std::string> RemovePivots(std::string query) {
  while (true) {
    const auto statement = Statement::Parse(query);
    if (!statement) return std::nullopt;
    size_t index = 0;
    while (index < statement->size() &&
           (!statement->HasToken(index, {"pivot", "pivot_wider", "unpivot", "pivot_longer"}) ||
            statement->HasToken(index - 1, {"."}))) {
      ++index;
    }
    if (index == statement->size()) return query;
    // The SQL standard's form follows its source: FROM t UNPIVOT INCLUDE NULLS (v FOR k IN (...)).
    const size_t open_index = statement->HasToken(index + 2, {"nulls"}) ? index + 3 : index + 1;
    if (statement->HasToken(open_index, {"("}) &&
        statement->HasToken(statement->FindToken(open_index + 1, {"for"}), {"for"})) {
      const size_t close_index = statement->FindToken(open_index + 1, {});
      query =
          statement->ReplaceRange(index, close_index + 1,
                                  Format("CROSS JOIN (FROM (SELECT 1){})",
                                         ListSubqueries(*statement, open_index + 1, close_index)));
      continue;
    }
    const size_t end = statement->FindToken(index + 1, {"union", "except", "intersect"});
    const size_t source_end =
        std::min(end, statement->FindToken(index + 1, {"on", "using", "group"}));
    if (statement->FindToken(source_end, {"join"}) < end) return std::nullopt;
    query =
        statement->ReplaceRange(index, end,
                                Format("FROM {}{}", statement->GetTextRange(index + 1, source_end),
                                       ListSubqueries(*statement, source_end, end)));
  }
}

Json ParseTree(const std::string& query, duckdb_connection connection) {
  const auto rows = duck::QueryStrings(
      connection, Format("SELECT system.main.json_serialize_sql({}, skip_null := true, "
                         "skip_empty := true, skip_default := true)::VARCHAR",
                         sql::QuoteString(query, sql::kDuckdbDialect)));
  // `ParseJson` is not used: a long operator chain exceeds its depth limit, and DuckDB bounds
  // depth.
  const Json tree = rows ? Json::parse((*rows)[0][0], nullptr, false) : Json();
  return GetMember(tree, "statements");
}

// Returns the strings of `expression` if it is a constant or a list of constants.
std::optional<std::vector<std::string>> ExtractStringConstants(const Json& expression) {
  const Json& value = GetMember(GetMember(expression, "value"), "value");
  if (value.is_string()) return std::vector{value.get<std::string>()};
  if (GetString(expression, "function_name") != "list_value") return std::nullopt;
  std::vector<std::string> constants;
  for (const Json& item : GetMember(expression, "children")) {
    const auto texts = ExtractStringConstants(item);
    if (!texts) return std::nullopt;
    constants.insert(constants.end(), texts->begin(), texts->end());
  }
  return constants;
}

class TreeWalker {
 public:
  explicit TreeWalker(Trace& trace) : trace_(trace) {}

  void VisitNode(const Json& node) {
    if (!node.is_structured()) return;
    const size_t outer_cte_count = ctes_.size();
    const std::string type = GetString(node, "type");
    if (type == "RECURSIVE_CTE_NODE") ctes_.push_back(ToLower(GetString(node, "cte_name")));
    const Json& ctes = GetMember(node, "cte_map");
    for (const Json& cte : GetMember(ctes, "map")) {
      VisitNode(GetMember(cte, "value"));
      ctes_.push_back(ToLower(GetString(cte, "key")));
    }
    if (type == "BASE_TABLE") AddTable(node);
    if (type == "TABLE_FUNCTION") AddFunction(GetMember(node, "function"));
    for (const Json& child : node) {
      if (&child != &ctes) VisitNode(child);
    }
    ctes_.resize(outer_cte_count);
  }

 private:
  void AddTable(const Json& node) {
    const std::string schema = GetString(node, "schema_name");
    const std::string name = GetString(node, "table_name");
    if (schema.empty() && ContainsString(ctes_, ToLower(name))) return;
    // DuckDB also resolves the unquoted `FROM sales.csv` as a file.
    const std::string path = schema.empty() ? name : schema + "." + name;
    if (schema.empty() ? name.contains('.') : access(path.c_str(), F_OK) == 0) {
      trace_.files.push_back(path);
    } else {
      trace_.tables.push_back(BuildQualifiedName({GetString(node, "catalog_name"), schema}, name));
    }
  }

  void AddFunction(const Json& function) {
    const std::string name = ToLower(GetString(function, "function_name"));
    const bool reads_files = name.starts_with("read_") || name.starts_with("parquet_") ||
                             name.starts_with("xlsx_") || name == "glob" || name == "sniff_csv";
    const bool executes_sql_text = name == "query" || name == "json_execute_serialized_sql";
    if (!reads_files && !executes_sql_text && name != "query_table") return;
    const Json& arguments = GetMember(function, "children");
    const auto texts = arguments.empty() || executes_sql_text
                           ? std::nullopt
                           : ExtractStringConstants(arguments[0]);
    if (!texts) {
      trace_.gaps.push_back(Format("The inputs of {}() are determined only at run time.", name));
      return;
    }
    for (const std::string& text : *texts) {
      std::vector<std::string> parts = SplitString(text, '.');
      if (reads_files || parts.empty() || text.find_first_of("/*") != std::string::npos ||
          (parts.size() > 1 && access(text.c_str(), F_OK) == 0)) {
        trace_.files.push_back(text);
      } else {
        trace_.tables.push_back(BuildQualifiedName({parts.begin(), parts.end() - 1}, parts.back()));
      }
    }
  }

  Trace& trace_;
  std::vector<std::string> ctes_;  // The names of the common table expressions in scope.
};

}  // namespace

Trace TraceStatement(const Statement& statement, duckdb_connection connection) {
  Trace trace{.effect = statement.effect()};
  const size_t command_index = statement.command_index();
  std::set<std::string> calls;
  bool may_read = statement.HasToken(command_index, {"copy", "call", "delete", "merge", "export"});
  for (size_t index = 0; index < statement.size(); ++index) {
    if (statement.HasToken(index + 1, {"("}) &&
        statement.GetToken(index).kind != sql::TokenKind::kSymbol) {
      calls.insert(ToLower(statement.UnquoteToken(index)));
    }
    may_read |=
        statement.HasToken(index, {"from", "table", "pivot", "pivot_wider", "unpivot",
                                   "pivot_longer", "describe", "desc", "show", "summarize"});
  }
  trace.calls.assign(calls.begin(), calls.end());
  if (statement.HasToken(command_index, {"attach"})) {
    size_t index = command_index + 1;
    while (statement.HasToken(index, {"or", "replace", "if", "not", "exists", "database"})) ++index;
    const std::string path = statement.UnquoteToken(index);
    if (!path.empty() && !path.starts_with(":memory:")) trace.files.push_back(path);
  }
  if (!may_read) return trace;

  auto query = ConvertToQuery(statement);
  if (query && TrimWhitespace(*query).empty()) return trace;
  Json tree = query ? ParseTree(*query, connection) : Json();
  if (tree.is_null()) {
    query = query.and_then(RemovePivots);
    if (query) tree = ParseTree(*query, connection);
  }
  if (tree.is_null()) {
    trace.gaps.push_back(Format("DuckDB's parser cannot determine the inputs of this {} statement.",
                                ToUpper(statement.GetToken(command_index).text)));
  }
  TreeWalker(trace).VisitNode(tree);
  return trace;
}

}  // namespace penstock::engine
