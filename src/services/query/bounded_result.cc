#include "services/query/bounded_result.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "columnar/json_encoder.h"
#include "services/files/spill_cache.h"

namespace penstock {
namespace {

constexpr size_t kMaxCellBytes = 1000;
constexpr size_t kMaxResultBytes = 64 << 20;
constexpr size_t kMaxStoredBytes = 2 << 20;  // Limits the rows stored for the console.

// Encodes rows as JSON records for a model, escaping control characters and truncating long cells.
class SanitizedRowEncoder {
 public:
  SanitizedRowEncoder(const std::vector<std::string>& names, size_t max_reply_bytes)
      : max_reply_bytes_(max_reply_bytes) {
    for (const std::string& name : names) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ",");
      AppendJsonString(key, name);
      key += ':';
    }
  }

  void AddRow(const Batch& batch, size_t row) {
    if (text_.size() > kMaxStoredBytes) return;
    text_ += text_.size() == 1 ? "{" : ",{";
    for (size_t index = 0; index < keys_.size(); ++index) {
      text_ += keys_[index];
      AddCell(batch.fields[index].column, row);
    }
    text_ += '}';
    if (text_.size() > max_reply_bytes_) return;
    reply_end_ = text_.size();
    ++reply_row_count_;
  }

  size_t reply_row_count() const { return reply_row_count_; }
  size_t truncated_cell_count() const { return truncated_cell_count_; }
  std::string GetReplyJson() const { return text_.substr(0, reply_end_) + "]"; }
  // Returns all encoded rows, including those beyond `max_reply_bytes`.
  std::string Finish() && { return std::move(text_) + "]"; }

 private:
  void AddCell(const Column& column, size_t row) {
    if (column.type().id == TypeId::kText && !column.IsNull(row))
      return AddText(column.GetBytes(row));
    const size_t start = text_.size();
    AppendJsonValue(column, row, text_);
    if (text_.size() - start <= kMaxCellBytes) return;
    std::string cell_text;
    AppendCellText(column, row, cell_text);
    if (cell_text.size() <= kMaxCellBytes) return;
    text_.resize(start);
    AddText(cell_text);
  }

  void AddText(std::string_view text) {
    const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
    if (text.size() <= kMaxCellBytes && std::ranges::all_of(text, is_printable)) {
      return AppendJsonString(text_, text);
    }
    std::string sanitized = EscapeControlCharacters(TruncateUtf8(text, kMaxCellBytes));
    if (text.size() > kMaxCellBytes) {
      sanitized += Format("... [cut from {} bytes]", text.size());
      ++truncated_cell_count_;
    }
    AppendJsonString(text_, sanitized);
  }

  size_t max_reply_bytes_;
  std::vector<std::string> keys_;
  std::string text_ = "[";
  size_t reply_end_ = 1;
  size_t reply_row_count_ = 0;
  size_t truncated_cell_count_ = 0;
};

void AppendCsvCell(std::string_view text, std::string& out) {
  // An empty string is quoted to distinguish it from NULL.
  const bool is_plain = !text.empty() && text.find_first_of(",\"\r\n") == text.npos;
  out += is_plain ? std::string(text) : QuoteByDoubling(text, '"');
}

struct EncodedColumns {
  std::string json = "[";
  size_t column_count = 0;
};

// Serializes the leading `columns` that fit in `max_bytes` as an array.
EncodedColumns EncodeColumns(const Json& columns, size_t max_bytes) {
  EncodedColumns encoded;
  for (const Json& column : columns) {
    const std::string text = SerializeJson(column);
    if (encoded.json.size() + text.size() > max_bytes) break;
    encoded.json.append(text).push_back(',');
    ++encoded.column_count;
  }
  if (encoded.column_count > 0) encoded.json.pop_back();
  encoded.json += ']';
  return encoded;
}

}  // namespace

BoundedResult::BoundedResult(size_t max_rows, size_t max_reply_bytes)
    : max_rows_(max_rows), max_reply_bytes_(max_reply_bytes), table_(kMaxResultBytes) {}

void BoundedResult::ForEachRow(const auto& visit_row) {
  size_t remaining_rows = max_rows_;
  for (const Batch& batch : table_.batches()) {
    for (size_t row = 0; row < batch.row_count() && remaining_rows > 0; ++row, --remaining_rows) {
      visit_row(batch, row);
    }
  }
}

Result<api::DbResponse> BoundedResult::BuildResponse(const Workspace& workspace, Run& run) {
  const ResultSchema schema = TRY(table_.FinalizeSchema());
  const size_t row_count = std::min(table_.row_count(), max_rows_);
  std::ranges::copy(schema.warnings, std::back_inserter(run.warnings));
  run.row_count = row_count;
  run.columns = schema.ToJson();

  const EncodedColumns columns = EncodeColumns(run.columns, max_reply_bytes_ / 2);
  SanitizedRowEncoder rows(schema.names, max_reply_bytes_ - columns.json.size());
  ForEachRow([&](const Batch& batch, size_t row) { rows.AddRow(batch, row); });

  api::DbResponse response{.connection = run.connection,
                           .call_id = run.id,
                           .columns = MakeRawJson(columns.json),
                           .rows = MakeRawJson(rows.GetReplyJson()),
                           .row_count = row_count,
                           .truncated = rows.reply_row_count() < table_.row_count(),
                           .warnings = run.warnings};
  if (columns.column_count < schema.names.size()) response.column_count = schema.names.size();
  if (rows.reply_row_count() < row_count || rows.truncated_cell_count() > 0 ||
      response.column_count) {
    response.returned_rows = rows.reply_row_count();
  }
  run.inline_rows = std::move(rows).Finish();

  if (response.returned_rows) {
    response.spill_path = TRY(WriteSpillFile(workspace, run.id, schema));
    response.next_actions.push_back(Format(
        "All {} rows are untruncated in spill_path; page through it with read_file.", row_count));
  }
  if (table_.row_count() > max_rows_) {
    response.next_actions.push_back(
        Format("There are more than {} rows. Narrow the request, or store them all with "
               "`connection query`.",
               max_rows_));
  }
  return response;
}

Result<std::string> BoundedResult::WriteSpillFile(const Workspace& workspace,
                                                  std::string_view run_id,
                                                  const ResultSchema& schema) {
  std::string csv;
  for (const std::string& name : schema.names) {
    if (!csv.empty()) csv += ',';
    AppendCsvCell(name, csv);
  }
  std::string cell;
  ForEachRow([&](const Batch& batch, size_t row) {
    for (char separator = '\n'; const Field& field : batch.fields) {
      csv += std::exchange(separator, ',');
      if (field.column.IsNull(row)) continue;
      cell.clear();
      AppendCellText(field.column, row, cell);
      AppendCsvCell(cell, csv);
    }
  });
  csv += '\n';
  const std::string name = Format("db-{}.csv", run_id);
  StagedFile file = TRY(StageCacheFile(workspace, name));
  TRY(WriteAll(file.fd(), csv));
  TRY(file.Commit(/*is_durable=*/false));
  return GetCachePath(name);
}

}  // namespace penstock
