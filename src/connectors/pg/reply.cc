#include "connectors/pg/reply.h"

#include <algorithm>

#include "base/format.h"
#include "columnar/convert.h"
#include "connectors/pg/encoding.h"

namespace penstock::connectors::pg {
namespace {

constexpr size_t kMaxPartBytes = 1000;

// `position` is a 1-based character index into `sql`, as the server reports it.
std::string FormatPosition(std::string_view sql, size_t position) {
  size_t line = 1;
  size_t column = 1;
  size_t offset = 0;
  for (; offset < sql.size() && position > 1; --position) {
    column = sql[offset] == '\n' ? 1 : column + 1;
    line += sql[offset] == '\n' ? 1 : 0;
    for (++offset; offset < sql.size() && (sql[offset] & 0xC0) == 0x80;) ++offset;
  }
  const std::string_view rest = sql.substr(offset, sql.find_first_of("\r\n", offset) - offset);
  return Format(" At line {}, column {}{}{}", line, column, rest.empty() ? "." : ": ",
                TruncateUtf8(rest, 40));
}

// These SQLSTATEs are untranslatable_character and character_not_in_repertoire.
bool IsEncodingState(std::string_view sqlstate) {
  return sqlstate == "22P05" || sqlstate == "22021";
}

// Returns the bytes that `message` lists in the form "0xe2 0x80 0x99", in any server language.
std::string ParseByteSequence(std::string_view message) {
  std::string bytes;
  for (size_t index = message.find("0x"); index != message.npos;
       index = message.find("0x", index + 2)) {
    bytes += DecodeHex(message.substr(index + 2, 2)).value_or("");
  }
  return bytes;
}

// The server reports no position for an unconvertible character, so this searches `sql` for it.
Error LocateEncodingError(std::string message, std::string_view bytes, std::string_view sql) {
  const bool is_character = bytes.size() > 1 && IsUtf8(bytes);
  const size_t offset = is_character ? sql.find(bytes) : sql.npos;
  const char* next_action =
      "A stored value or column name has bytes that the database's encoding does not define. Read "
      "the value as bytes, with convert_to(x, 'SQL_ASCII'), or rename the columns: FROM t AS t(a, "
      "b).";
  if (offset != sql.npos) {
    const auto is_first_byte = [](char byte) { return (byte & 0xC0) != 0x80; };
    message += Format(" The character is {}.", bytes) +
               FormatPosition(sql, std::ranges::count_if(sql.substr(0, offset), is_first_byte) + 1);
    next_action = "Replace that character, also in a comment: the database's encoding lacks it.";
  } else if (is_character) {
    message += Format(" The character is {}.", bytes);
    next_action = "Remove that character from the parameters: the database's encoding lacks it.";
  }
  return MakeError(code::kQueryFailed, std::move(message), {next_action}).error();
}

std::pair<std::string_view, const char*> ClassifySqlState(std::string_view sqlstate) {
  if (sqlstate == "25006") {
    return {code::kReadOnlyViolation,
            "This connection is read-only: send a query that only reads."};
  }
  if (sqlstate == "57014") {
    return {
        code::kTimeout,
        "The server cancelled the query, because of its statement_timeout or an administrator's "
        "request. Narrow the query."};
  }
  if (sqlstate.empty() || sqlstate.starts_with("57P") ||
      (sqlstate.starts_with("08") && sqlstate != "08P01")) {
    return {code::kUnreachable, "Run the query again; a new connection will be made."};
  }
  if (sqlstate == "42P01" || sqlstate == "42703") {
    return {code::kQueryFailed, "See the tables and their columns with `connection describe`."};
  }
  if (sqlstate == "42501")
    return {code::kQueryFailed, "Ask the connection's owner for the privilege."};
  if (sqlstate == "08P01" || sqlstate == "42P02" || sqlstate == "42P18") {
    return {code::kQueryFailed, "Pass one value for each of $1, $2, ... as a JSON array."};
  }
  return {code::kQueryFailed, "Correct the query and run it again."};
}

}  // namespace

bool IsEncodingError(const Error& error) {
  constexpr std::string_view kLabel = "(SQLSTATE ";
  const size_t label = error.message.find(kLabel);
  return label != std::string::npos &&
         IsEncodingState(error.message.substr(label + kLabel.size(), 5));
}

std::string Reply::GetString(int row, int column) const {
  const char* text = PQgetvalue(get(), row, column);
  return text == nullptr ? "" : DecodeLossy(text, encoding_);
}

Error Reply::ToError(std::string_view sql) const {
  const auto get_field = [&](int name) {
    const char* text = PQresultErrorField(get(), name);
    return TruncateUtf8(text == nullptr ? "" : text, kMaxPartBytes);
  };
  const std::string_view sqlstate = get_field(PG_DIAG_SQLSTATE);
  std::string message =
      sqlstate.empty() ? std::string(TrimWhitespace(PQresultErrorMessage(get())))
                       : Format("{} (SQLSTATE {}).", get_field(PG_DIAG_MESSAGE_PRIMARY), sqlstate);
  for (const auto& [name, label] :
       {std::pair{PG_DIAG_MESSAGE_DETAIL, " Detail: "}, {PG_DIAG_MESSAGE_HINT, " Hint: "}}) {
    if (!get_field(name).empty()) message.append(label).append(get_field(name));
  }
  const auto position = ParseNumber<size_t>(get_field(PG_DIAG_STATEMENT_POSITION));
  if (position && !sql.empty()) message += FormatPosition(sql, *position);
  // These states also report a NUL, and a Unicode escape in JSON, for which no bytes are listed.
  const std::string bytes = ParseByteSequence(get_field(PG_DIAG_MESSAGE_PRIMARY));
  if (IsEncodingState(sqlstate) && !position && !bytes.empty() && (bytes[0] & 0x80) != 0) {
    return LocateEncodingError(std::move(message), bytes, sql);
  }
  const auto [error_code, next_action] = ClassifySqlState(sqlstate);
  return MakeError(error_code, std::move(message), {next_action}).error();
}

}  // namespace penstock::connectors::pg
