#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/protocol/trace.h"
#include "sql/lexer.h"

namespace penstock::engine {

using TokenTexts = std::initializer_list<std::string_view>;
// Maps a token index to its replacement text.
using TokenEdits = std::map<size_t, std::string>;

// A tokenized, partly parsed DuckDB statement. Indexes are token indexes; `size()` means not found.
class Statement {
 public:
  // `text` must outlive the statement.
  static Result<Statement> Parse(std::string_view text);

  std::string_view text() const { return text_; }
  size_t size() const { return tokens_.size(); }
  // Returns an empty symbol token if `index` is out of range.
  const sql::Token& GetToken(size_t index) const;
  bool HasToken(size_t index, TokenTexts candidates) const;
  std::string UnquoteToken(size_t index) const;

  // Returns the index of the first token from `first` that matches `candidates`, skipping nested
  // brackets. The search stops at an unmatched closing bracket, and returns that bracket's index.
  size_t FindToken(size_t first, TokenTexts candidates) const;
  // Returns the text of the tokens [`first`, `end`).
  std::string_view GetTextRange(size_t first, size_t end) const;
  // Returns the statement text with the tokens [`first`, `end`) replaced by `replacement`.
  std::string ReplaceRange(size_t first, size_t end, std::string_view replacement) const;
  // Returns the statement text with `edits` applied.
  std::string ApplyEdits(const TokenEdits& edits) const;

  // The index of the first token after any EXPLAIN or PREPARE prefix.
  size_t start_index() const { return start_index_; }
  // The index of the command keyword. It follows the WITH clause of a data-modifying statement, and
  // otherwise equals `start_index()`.
  size_t command_index() const { return command_index_; }
  bool IsQuery() const { return StartsQuery(command_index_); }
  // Returns whether a query can begin with the token at `index`.
  bool StartsQuery(size_t index) const;
  // Returns whether the statement changes the search path for unqualified names.
  bool ChangesSchema() const;

  const Effect& effect() const { return effect_; }
  // The index of the token after the name of the object in `effect()`.
  size_t name_end_index() const { return name_end_index_; }

 private:
  void ParseCommand();
  void ParseEffect();
  void ParseObjectName(size_t index);

  std::string_view text_;
  std::vector<sql::Token> tokens_;
  size_t start_index_ = 0;
  size_t command_index_ = 0;
  size_t name_end_index_ = 0;
  Effect effect_;
};

}  // namespace penstock::engine
