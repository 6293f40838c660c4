#include "connectors/mysql/dialect.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "sql/guard_rules.h"

namespace penstock::connectors::mysql {
namespace {

using namespace std::string_view_literals;
using enum sql::ErrorPattern::Kind;

constexpr std::string_view kCodeCommentPrefixes[] = {"/*!", "/*M!", "/*+"};

constexpr sql::WordList kSelectModifiers =
    " straight_join sql_no_cache sql_cache sql_small_result sql_big_result sql_buffer_result ";

constexpr sql::WordList kDeniedFunctions =
    " load_file get_lock release_lock release_all_locks nextval setval sys_exec sys_eval"
    " sys_set service_get_* service_release_locks version_tokens_* group_replication_*"
    " asynchronous_connection_failover_* keyring_key_* audit_log_* audit_api_* set_firewall_mode"
    " load_rewrite_rules spider_* lambda_sync lambda_async ";

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "Unknown column '", "' in "},
                                                {kTable, "Table '", "' doesn't exist"}};

// Allows `DESCRIBE table` and its synonyms.
Result<bool> CheckStart(const sql::StatementTokens& statement) {
  return !statement[0].Is("analyze") && statement.SkipExplain() == 1 &&
         std::ranges::none_of(statement.tokens(), [](const sql::Token& token) {
           return sql::IsOneOf(token, sql::kWriteKeywords);
         });
}

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  if (statement.MatchesSequence(index, {"lock", "in", "share"})) {
    return sql::MakeReadOnlyError("LOCK IN SHARE MODE locks rows");
  }
  if (statement.MatchesSequence(index, {"show", "grants"}) ||
      statement.MatchesSequence(index, {"show", "create", "user"})) {
    return sql::MakeReadOnlyError(
        "SHOW GRANTS and SHOW CREATE USER can print the hash of the connection's password");
  }
  if (statement.MatchesSequence(index, {"next", "value", "for"})) {
    return sql::MakeReadOnlyError("NEXT VALUE advances a sequence");
  }
  // The server ends the token \N after the N, so it reads \NINTO as \N and INTO.
  if (statement[index].Is("\\") && statement[index + 1].text.size() > 1) {
    return sql::MakeReadOnlyError("a backslash outside a string can conceal a keyword");
  }
  return {};
}

// Some MySQL releases discard a malformed number, so that `f 1.e(x)` calls f(x).
bool IsImplicitCall(const sql::StatementTokens& statement, size_t index) {
  return statement[index + 1].kind == sql::TokenKind::kNumber;
}

// Whether a versioned comment runs depends on the server's version, so it is allowed only if the
// statement is read-only either way. An optimizer hint must not override the session's limits.
Result<bool> IsAllowedCodeComment(std::string_view comment) {
  const std::string body = ToLower(comment.substr(2, comment.size() - 4));
  if (body.starts_with('+')) {
    for (const char* hint : {"set_var", "max_execution_time", "resource_group"}) {
      if (!body.contains(hint)) continue;
      return sql::MakeReadOnlyError(Format("the hint {} changes a limit", ToUpper(hint)));
    }
    return body.find_first_of("'\"") == body.npos && std::ranges::count(body, '`') % 2 == 0;
  }
  const size_t word_offset = body.find_first_not_of("m!0123456789");
  return word_offset != body.npos &&
         sql::IsListed(kSelectModifiers,
                       TrimWhitespace(std::string_view(body).substr(word_offset)));
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "MySQL",
    .grammar = {.string_quotes = "'\"",
                .name_quotes = "`",
                .string_prefixes = " b x n ",
                .has_backslash_escapes = true,
                .has_hash_comments = true,
                .requires_space_after_dashes = true,
                .carriage_return_ends_comment = false,
                .code_comment_prefixes = kCodeCommentPrefixes,
                .escapes = {.letters = "bnrtZ0",
                            .characters = "\b\n\r\t\x1A\0"sv,
                            .retained_backslash_before = "%_",
                            .has_numeric_escapes = false,
                            .nul_escape = "\\0"}},
    .literals = {.empty_list = {.in = "IN (SELECT NULL FROM DUAL WHERE FALSE)"},
                 .like_escape = sql::LikeEscape::kBackslash,
                 .rejects_list_comparison = true},
    .guard = {.query_keywords = " select with values table ",
              .report_keywords = " show ",
              .explain_keywords = " explain describe desc analyze ",
              .denied_functions = kDeniedFunctions,
              .has_select_into = true,
              .check_start = CheckStart,
              .check_token = CheckToken,
              .is_implicit_call = IsImplicitCall,
              .is_allowed_code_comment = IsAllowedCodeComment},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::mysql
