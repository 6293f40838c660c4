#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/text.h"
#include "formats/tabular/rows.h"

namespace penstock::tabular {

// The `Row::parse_error` of a row with more than `kMaxColumns` fields.
inline constexpr std::string_view kTooManyFields = "has more than 10,000 fields";

struct CsvDialect {
  std::string delimiter = ",";
  char quote = '"';  // 0 disables quoting.
  char escape = '"';
  bool pads_fields = false;  // A space follows each delimiter.
  bool quoted_nulls = true;
};

// Splits text into rows. A line feed must follow the text, as the sentinel for every scan loop.
class RowSplitter {
 public:
  explicit RowSplitter(CsvDialect dialect) : dialect_(std::move(dialect)) {
    for (const char c : {'\n', '\r', dialect_.delimiter.front()}) {
      ends_field_[static_cast<unsigned char>(c)] = true;
    }
    for (const char c : {'\n', '\r', dialect_.quote, dialect_.escape}) {
      is_special_in_quotes_[static_cast<unsigned char>(c)] = true;
    }
  }

  const CsvDialect& dialect() const { return dialect_; }
  // The number of lines in the last row.
  int64_t line_count() const { return line_count_; }
  // A row with escaped quotes comes from a writer that quotes correctly, so it has no stray quote.
  bool may_have_stray_quote() const { return has_quoted_line_break_ && escaped_indexes_.empty(); }

  // Parses the first row of `text` into `row`, and returns its length including the line ending.
  // Returns 0 if `is_complete` is false and more text could change the row.
  size_t SplitRow(std::string_view text, bool is_complete, Row& row) {
    row.cells.clear();
    row.parse_error = {};
    row.has_quotes = false;
    escaped_indexes_.clear();
    line_count_ = 1;
    has_quoted_line_break_ = false;
    const char* cursor = text.begin();
    for (const char* end = text.end();; cursor += dialect_.delimiter.size()) {
      if (dialect_.pads_fields && *cursor == ' ') ++cursor;
      cursor = *cursor == dialect_.quote && *cursor != 0 ? ParseQuotedField(cursor, end, row)
                                                         : ParseUnquotedField(cursor, end, row);
      if (*cursor == '\n' || *cursor == '\r') break;
      if (row.cells.size() == kMaxColumns) [[unlikely]] {
        row.parse_error = kTooManyFields;
        row.cells.clear();
        escaped_indexes_.clear();
      }
    }
    if (text.end() - cursor <= 1 && !is_complete) return 0;
    if (cursor != text.end())
      cursor += cursor[0] == '\r' && cursor + 1 != text.end() && cursor[1] == '\n' ? 2 : 1;
    UnescapeFields(row);
    return cursor - text.begin();
  }

 private:
  const char* FindFieldEnd(const char* cursor, const char* end) const {
    for (;; ++cursor) {
      while (!ends_field_[static_cast<unsigned char>(*cursor)]) ++cursor;
      if (dialect_.delimiter.size() == 1 || *cursor == '\n' || *cursor == '\r' ||
          std::string_view(cursor, end).starts_with(dialect_.delimiter)) {
        return cursor;
      }
    }
  }

  const char* ParseUnquotedField(const char* start, const char* end, Row& row) const {
    const char* cursor = FindFieldEnd(start, end);
    row.cells.push_back({{start, cursor}, cursor == start ? CellKind::kEmpty : CellKind::kUntyped});
    return cursor;
  }

  bool IsEscape(const char* cursor) const {
    return *cursor == dialect_.escape &&
           (cursor[1] == dialect_.quote || cursor[1] == dialect_.escape);
  }

  const char* ParseQuotedField(const char* opening_quote, const char* end, Row& row) {
    const char* cursor = opening_quote + 1;
    row.has_quotes = true;
    bool has_escapes = false;
    for (; cursor < end; ++cursor) {
      while (!is_special_in_quotes_[static_cast<unsigned char>(*cursor)]) ++cursor;
      if (cursor >= end) break;
      if (IsEscape(cursor)) {
        has_escapes = true;
        ++cursor;
      } else if (*cursor == dialect_.quote) {
        break;
      } else if (*cursor == '\n' || *cursor == '\r') {
        has_quoted_line_break_ = true;
        line_count_ += *cursor == '\n' ? 1 : 0;
      }
    }
    if (cursor >= end) {
      row.parse_error = "opens a quote that is never closed";
      return end;
    }
    if (has_escapes) escaped_indexes_.push_back(row.cells.size());
    const bool is_null = cursor == opening_quote + 1 && dialect_.quoted_nulls;
    row.cells.push_back(
        {{opening_quote + 1, cursor}, is_null ? CellKind::kEmpty : CellKind::kUntyped});
    const char* field_end = FindFieldEnd(cursor + 1, end);
    if (field_end != cursor + 1 && !TrimWhitespace({cursor + 1, field_end}).empty()) {
      row.parse_error = "has text after a closing quote";
    }
    return field_end;
  }

  void UnescapeFields(Row& row) {
    if (unescaped_.size() < escaped_indexes_.size()) unescaped_.resize(escaped_indexes_.size());
    for (size_t i = 0; i < escaped_indexes_.size(); ++i) {
      std::string_view& text = row.cells[escaped_indexes_[i]].text;
      std::string& unescaped_text = unescaped_[i];
      unescaped_text.clear();
      size_t copied_length = 0;
      for (size_t offset = 0; (offset = text.find(dialect_.escape, offset)) != text.npos;
           ++offset) {
        if (!IsEscape(&text[offset])) continue;
        unescaped_text += text.substr(copied_length, offset - copied_length);
        copied_length = ++offset;
      }
      text = unescaped_text.append(text.substr(copied_length));
    }
  }

  CsvDialect dialect_;
  std::array<bool, 256> ends_field_{};
  std::array<bool, 256> is_special_in_quotes_{};
  int64_t line_count_ = 0;
  bool has_quoted_line_break_ = false;
  std::vector<size_t> escaped_indexes_;
  std::vector<std::string> unescaped_;
};

}  // namespace penstock::tabular
