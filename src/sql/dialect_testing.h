#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "sql/guard.h"
#include "sql/parameters.h"

// Table-driven assertions for a dialect's unit tests. Only test files include this header.
namespace penstock::sql {

struct TextCase {
  const char* input;
  const char* expected;
};

struct BindCase {
  const char* input;
  const char* value_json;  // The value of {{ v }}.
  const char* expected;
};

inline void ExpectAllowed(const Dialect& dialect, std::initializer_list<const char*> statements) {
  for (const char* statement : statements) {
    const Result<> result = CheckReadOnly(statement, dialect);
    EXPECT_TRUE(result) << statement << ": " << result.error().message;
  }
}

inline void ExpectRejected(const Dialect& dialect, std::initializer_list<const char*> statements) {
  for (const char* statement : statements) {
    EXPECT_EQ(CheckReadOnly(statement, dialect).error_or(Error{}).code, code::kReadOnlyViolation)
        << statement;
  }
}

// `expected` is the tokens separated by "|", or the lexer's error message.
inline void ExpectTokens(const Dialect& dialect, std::initializer_list<TextCase> cases) {
  for (const auto& [input, expected] : cases) {
    const auto tokens = Lex(input, dialect);
    std::string actual = tokens ? "" : tokens.error().message;
    for (const Token& token : tokens.value_or(std::vector<Token>())) {
      actual.append(actual.empty() ? "" : "|").append(token.text);
    }
    EXPECT_EQ(actual, expected);
  }
}

// `expected` is the value of the first token.
inline void ExpectUnquoted(const Dialect& dialect, std::initializer_list<TextCase> cases) {
  for (const auto& [input, expected] : cases) {
    EXPECT_EQ(Unquote(Lex(input, dialect).value().at(0), dialect), expected) << input;
  }
}

inline Result<Statement> BindTestValue(std::string_view text, const std::string& value_json,
                                       const Dialect& dialect) {
  const Json params = ParseJson("{\"v\":" + value_json + "}", LongNumberMode::kKeepRaw).value();
  return BindParameters(text, params, dialect);
}

// `expected` is the text of the bound statement.
inline void ExpectBound(const Dialect& dialect, std::initializer_list<BindCase> cases) {
  for (const auto& [input, value_json, expected] : cases) {
    const auto statement = BindTestValue(input, value_json, dialect);
    EXPECT_EQ(statement ? statement->text : statement.error().message, expected);
  }
}

// `expected` is a substring of the error message.
inline void ExpectBindErrors(const Dialect& dialect, std::initializer_list<BindCase> cases) {
  for (const auto& [input, value_json, expected] : cases) {
    const std::string message = BindTestValue(input, value_json, dialect).error_or(Error{}).message;
    EXPECT_TRUE(message.contains(expected)) << input << ": " << message;
  }
}

}  // namespace penstock::sql
