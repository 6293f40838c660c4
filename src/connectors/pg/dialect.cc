#include "connectors/pg/dialect.h"

#include "base/text.h"
#include "sql/guard.h"
#include "sql/guard_rules.h"
#include "sql/literal.h"

namespace penstock::connectors::pg {
namespace {

using sql::TokenKind;
using enum sql::ErrorPattern::Kind;

constexpr int kMaxNestingDepth = 4;

// An end-to-end test compares this list with the volatile functions in the server's catalog.
constexpr sql::WordList kDeniedFunctions =
    // Server files
    " pg_read_file pg_read_file_old pg_read_binary_file pg_stat_file pg_ls_* pg_logdir_ls"
    " pg_file_write pg_file_rename pg_file_unlink pg_file_sync pg_file_read pg_file_length"
    " pg_current_logfile pg_rotate_logfile pg_rotate_logfile_old pg_logfile_rotate"
    // Large objects
    " lo_import lo_export lo_create lo_creat lo_unlink lo_put lo_from_bytea lo_truncate"
    " lo_truncate64 lowrite"
    // Sequences, transaction ids, settings, locks and notifications
    " nextval setval txid_current pg_current_xact_id pg_nextoid set_config pg_reload_conf"
    " pg_advisory_* pg_try_advisory_* pg_notify pg_export_snapshot set_limit"
    // Other backends
    " pg_cancel_backend pg_terminate_backend pg_log_backend_memory_contexts"
    // Backups, the log and replication
    " pg_backup_start pg_backup_stop pg_start_backup pg_stop_backup pg_switch_wal pg_promote"
    " pg_create_* pg_copy_* pg_drop_replication_slot pg_replication_slot_advance"
    " pg_sync_replication_slots pg_replication_origin_* pg_logical_* pg_log_standby_snapshot"
    " pg_wal_replay_pause pg_wal_replay_resume"
    // Statistics, indexes and catalogs
    " pg_stat_reset* pg_stat_statements_reset pg_restore_* pg_clear_* brin_summarize_*"
    " brin_desummarize_range gin_clean_pending_list pg_import_system_collations"
    " pg_extension_config_dump pg_stop_making_pinned_objects binary_upgrade_*"
    // SQL from a string
    " query_to_xml* cursor_to_xml* ts_stat ts_rewrite connectby xpath_table xslt_process"
    // Extensions
    " dblink* postgres_fdw_disconnect* heap_force_* pg_truncate_visibility_map pg_prewarm"
    " autoprewarm_* pg_buffercache_evict* isn_weak pg_background_* pg_repack_* http http_get"
    " http_post http_put http_patch http_delete http_head query_export_to_s3 ";

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "column ", " does not exist"},
                                                {kTable, "relation \"", "\" does not exist"}};

// `crosstab` runs its arguments as SQL, so each must be a literal that the guard can check. `index`
// is that of the token after the function name.
Result<> CheckCrosstabArguments(const sql::StatementTokens& statement, size_t index) {
  if (statement[index].Is("(") && statement.nesting_depth() < kMaxNestingDepth) {
    do {
      const sql::Token& argument = statement[++index];
      if (argument.kind == TokenKind::kString) {
        TRY(sql::CheckReadOnly(sql::Unquote(argument, kDialect), kDialect,
                               statement.nesting_depth() + 1));
      } else if (argument.kind != TokenKind::kNumber) {
        break;
      }
      if (statement[++index].Is(")")) return {};
    } while (statement[index].Is(","));
  }
  return sql::MakeReadOnlyError(
      "crosstab runs its arguments as SQL, so each must be one string literal");
}

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  const TokenKind kind = statement[index].kind;
  if (kind != TokenKind::kWord && kind != TokenKind::kQuotedName) return {};
  const std::string name = statement.GetName(index);
  if (sql::IsListed(" pg_authid pg_shadow ", name)) {
    return sql::MakeReadOnlyError(name + " holds password hashes; pg_roles has its other columns");
  }
  if (sql::IsListed(" crosstab crosstab2 crosstab3 crosstab4 ", name) && statement.IsCall(index)) {
    return CheckCrosstabArguments(statement, index + 1);
  }
  return {};
}

Result<std::string> FormatArrayText(const Json& list) {
  std::vector<std::string> elements;
  for (const Json& element : list) {
    if (element.is_array() || element.is_null()) {
      elements.push_back(element.is_null() ? "NULL" : TRY(FormatArrayText(element)));
      continue;
    }
    const sql::Value value = TRY(sql::ConvertJsonToValue(element));
    const std::string text =
        value.kind == sql::Value::Kind::kBytes ? "\\x" + EncodeHex(value.text) : value.text;
    elements.push_back(QuoteWithBackslashes(text, '"'));
  }
  return "{" + JoinStrings(elements, ",") + "}";
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "PostgreSQL",
    .grammar = {.string_prefixes = " e u& b x n ",
                .parameter_markers = "$",
                .parameter_syntax = sql::ParameterSyntax::kNumbered,
                .has_continued_strings = true,
                .has_dollar_quotes = true,
                .has_dollar_tags = true,
                .has_nested_comments = true,
                .escapes = {.numeric_escapes_are_bytes = true}},
    .literals = {.bytes_template = "decode('{}', 'hex')",
                 .array_template = "(ARRAY[{}])",
                 .empty_array = "'{}'",
                 .empty_list = {.in = "IN (NULL) IS TRUE", .not_in = "IN (NULL) IS NOT FALSE"},
                 .like_escape = sql::LikeEscape::kBackslash,
                 // The meaning of E'...' does not depend on standard_conforming_strings.
                 .prefers_escape_strings = true,
                 .format_array_text = FormatArrayText},
    .guard = {.query_keywords = " select with values table ",
              .report_keywords = " show ",
              .denied_functions = kDeniedFunctions,
              .allowed_functions = " pg_replication_origin_status ",
              .has_select_into = true,
              .has_attribute_calls = true,
              .check_token = CheckToken},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::pg
