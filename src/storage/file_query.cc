#include "storage/file_query.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/glob_escape.h"
#include "base/text.h"
#include "sql/placeholder.h"

namespace penstock {
namespace {

struct FileFormat {
  std::string_view name;  // Also its extension.
  std::string_view reader;
};

// A legacy .xls workbook is passed to the xlsx reader, whose error explains how to convert it.
constexpr auto kFormats = std::to_array<FileFormat>({{"csv", "read_csv"},
                                                     {"tsv", "read_csv"},
                                                     {"txt", "read_csv"},
                                                     {"json", "read_json"},
                                                     {"jsonl", "read_json"},
                                                     {"ndjson", "read_json"},
                                                     {"parquet", "read_parquet"},
                                                     {"xlsx", "read_xlsx"},
                                                     {"xlsm", "read_xlsx"},
                                                     {"xls", "read_xlsx"}});
constexpr std::string_view kFormatNames = "csv, tsv, json, jsonl, parquet or xlsx";
constexpr std::string_view kLocalPathColumn = "penstock_fetched_copy";

std::unexpected<Error> MakeInvalidQueryError(std::string message) {
  return MakeError(
      code::kInvalidInput, std::move(message),
      {R"(Write a .json or .yaml file such as {"path": "sales/*.csv"}. See SYNTAX.md.)"});
}

Result<std::string> SubstituteParameters(std::string_view text, const Json& params,
                                         bool is_pattern) {
  std::string output;
  for (std::string_view placeholder; !(placeholder = sql::FindPlaceholder(text)).empty();) {
    const std::string_view name = sql::GetPlaceholderName(placeholder);
    const Json& value = GetMember(params, name);
    if (!value.is_string() && !value.is_number() && !IsRawJson(value)) {
      return MakeError(code::kInvalidInput,
                       Format("The parameter {} must be a string or a number.", name),
                       {Format(R"(Pass it with --params-json '{{"{}": ...}}'.)", name)});
    }
    const std::string value_text =
        value.is_string() ? value.get<std::string>() : SerializeJson(value);
    output.append(text.begin(), placeholder.begin())
        .append(is_pattern ? EscapeGlob(value_text) : value_text);
    text = {placeholder.end(), text.end()};
  }
  return output.append(text);
}

std::string FormatSqlLiteral(const Json& value) {
  if (value.is_string()) return QuoteByDoubling(value.get<std::string>(), '\'');
  if (!value.is_structured()) return SerializeJson(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back((value.is_object() ? QuoteByDoubling(key, '\'') + ": " : "") +
                    FormatSqlLiteral(item));
  }
  return value.is_object() ? "{" + JoinStrings(parts, ", ") + "}"
                           : "[" + JoinStrings(parts, ", ") + "]";
}

struct FileType {
  const FileFormat* format;
  std::string compression;  // ".gz", ".zst" or empty.
};

Result<FileType> DetectFileType(const FileQuery& query, const RemoteEntry& file) {
  fs::path name = ToLower(file.name);
  std::string compression = name.extension();
  if (compression == ".gz" || compression == ".zst") {
    name = name.stem();
  } else {
    compression.clear();
  }
  std::string format_name = query.format;
  if (format_name.empty() && name.has_extension())
    format_name = name.extension().native().substr(1);
  if (query.format.empty() && file.content_type.ends_with("spreadsheetml.sheet"))
    format_name = "xlsx";
  const auto format = std::ranges::find(kFormats, format_name, &FileFormat::name);
  if (format != kFormats.end()) return FileType{format, compression};
  return MakeError(code::kInvalidInput,
                   Format("Cannot infer the format of {} from its extension.",
                          EscapeControlCharacters(file.path)),
                   {Format("Set `format` to {}, or narrow the pattern.", kFormatNames)});
}

// Returns the key=value directories of `remote_path`. DuckDB percent-decodes them into columns.
fs::path GetPartitionPath(std::string_view remote_path) {
  fs::path partition_path;
  for (const fs::path& segment : fs::path(remote_path).parent_path()) {
    if (segment.native().contains('=')) partition_path /= PercentEncode(segment.native(), "=%");
  }
  return partition_path;
}

}  // namespace

Result<FileQuery> ParseFileQuery(const Json& operation, const Json& params) {
  if (!operation.is_object()) {
    return MakeInvalidQueryError(
        "A storage connection runs no SQL: its query must be an object that specifies files.");
  }
  FileQuery query;
  for (const auto& [key, value] : operation.items()) {
    if (value.is_null() || key == "params") continue;
    if (key == "options") {
      if (!value.is_object()) return MakeInvalidQueryError("`options` must be an object.");
      for (const auto& [name, setting] : value.items()) query.options[ToLower(name)] = setting;
    } else if (key != "path" && key != "format" && key != "sheet") {
      return MakeInvalidQueryError(
          Format("Unknown key `{}`; expected path, format, sheet or options.", key));
    } else if (!value.is_string() && !(key == "sheet" && value.is_number_integer())) {
      return MakeInvalidQueryError(Format("`{}` must be a string.", key));
    } else {
      // YAML reads a sheet named 2031 as a number.
      const std::string text =
          value.is_string()
              ? TRY(SubstituteParameters(value.get<std::string>(), params, key == "path"))
              : SerializeJson(value);
      if (key == "path") query.path = text;
      if (key == "format") query.format = ToLower(text) == "excel" ? "xlsx" : ToLower(text);
      if (key == "sheet") query.options["sheet"] = text;
    }
  }
  if (query.path.empty()) return MakeInvalidQueryError("The query has no `path`.");
  if (!query.format.empty() && !std::ranges::contains(kFormats, query.format, &FileFormat::name)) {
    return MakeInvalidQueryError(Format("`format` is \"{}\"; expected one of {}.",
                                        EscapeControlCharacters(TruncateUtf8(query.format, 64)),
                                        kFormatNames));
  }
  const Json filename = query.options.value("filename", Json(false));
  if (!filename.is_boolean() && !filename.is_string()) {
    return MakeInvalidQueryError("`filename` must be true, false or a column name.");
  }
  for (const auto& [name, value] : query.options.items()) {
    if (name.empty() ||
        !std::ranges::all_of(name, [](char c) { return IsLetter(c) || c == '_'; })) {
      return MakeInvalidQueryError(
          Format("\"{}\" is not a valid option name; expected letters and underscores.", name));
    }
  }
  return query;
}

Result<ReadPlan> BuildReadPlan(const FileQuery& query, const std::vector<RemoteEntry>& files,
                               const fs::path& directory) {
  const FileFormat& format = *TRY(DetectFileType(query, files.front())).format;
  if (format.reader != "read_xlsx" && query.options.contains("sheet")) {
    return MakeInvalidQueryError(
        Format("`sheet` applies only to a workbook, but the format is {}.", format.name));
  }
  ReadPlan plan;
  for (const RemoteEntry& file : files) {
    const FileType file_type = TRY(DetectFileType(query, file));
    if (file_type.format->reader != format.reader) {
      return MakeError(code::kInvalidInput,
                       Format("{} and {} have different formats.", files.front().path, file.path),
                       {"Narrow the pattern to one format."});
    }
    // Local file names are generated, so a remote name cannot act as a glob or a path traversal.
    plan.local_paths.push_back(
        directory / GetPartitionPath(file.path) /
        Format("{}.{}{}", plan.local_paths.size(), file_type.format->name, file_type.compression));
  }

  Json options = query.options;
  // The reader returns each local path in `kLocalPathColumn`, which avoids a collision with the
  // file's columns.
  const std::string path_column =
      GetBool(options, "filename") ? "filename" : GetString(options, "filename");
  const bool has_path_column = !path_column.empty();
  if (has_path_column) options["filename"] = kLocalPathColumn;
  std::string arguments_sql;
  for (const auto& [name, value] : options.items()) {
    arguments_sql += Format(", {} = {}", name, FormatSqlLiteral(value));
  }
  const Json local_paths = plan.local_paths;
  Json remote_paths = Json::array();
  for (const RemoteEntry& file : files) remote_paths.push_back(file.path);
  plan.sql = Format(
      "SELECT *{} FROM {}({}{})",
      has_path_column
          ? Format(" REPLACE ({0}[list_position({1}, {2})] AS {2})", FormatSqlLiteral(remote_paths),
                   FormatSqlLiteral(local_paths), kLocalPathColumn)
          : "",
      format.reader, FormatSqlLiteral(local_paths.size() == 1 ? local_paths.front() : local_paths),
      arguments_sql);
  if (has_path_column) {
    plan.sql = Format("SELECT * RENAME ({} AS {}) FROM ({})", kLocalPathColumn,
                      QuoteByDoubling(path_column, '"'), plan.sql);
  }
  return plan;
}

}  // namespace penstock
