#include "engine/worker/readers/options.h"

#include "base/format.h"
#include "base/text.h"
#include "duckdb_adapter/chunks.h"

namespace penstock::engine {
namespace {

using tabular::Options;

duckdb_type GetTypeId(duckdb_value value) {
  return duckdb_get_type_id(duckdb_get_value_type(value));
}

// One named argument. The parse methods set `expected_value` if the value is invalid.
struct ReaderArgument {
  duckdb_value value;
  duckdb_database database;
  std::string text;
  std::string expected_value;

  bool ParseBool() {
    const std::string keyword = ToLower(text);
    if (keyword != "true" && keyword != "1" && keyword != "false" && keyword != "0")
      expected_value = "true or false";
    return keyword == "true" || keyword == "1";
  }

  int64_t ParseCount() {
    const int64_t count = ParseNumber(text).value_or(-1);
    if (count < 0) expected_value = "a non-negative integer";
    return count;
  }

  std::string ParseCharacter() {
    if (text.size() > 1) expected_value = "one character, or ''";
    return text;
  }

  std::string ParseDelimiter() {
    if (text.empty() || text.contains('\r')) expected_value = "a character such as ';'";
    return ReplaceAll(text, "\\t", "\t");
  }

  // Returns whether the value is `true_keyword`, or nullopt for "auto".
  std::optional<bool> ParseChoice(std::string_view true_keyword,
                                  const std::vector<std::string>& false_keywords) {
    const std::string keyword = ToLower(text);
    if (keyword == "auto") return std::nullopt;
    if (keyword != true_keyword && !ContainsString(false_keywords, keyword))
      expected_value = Format("auto, {}, {}", true_keyword, JoinStrings(false_keywords, ", "));
    return keyword == true_keyword;
  }

  Type ResolveType(const std::string& name) {
    const auto connection = duck::Connect(database);
    const auto cast_statement = connection.and_then([&](const duck::Connection& open_connection) {
      return duck::Prepare(open_connection.get(), Format("SELECT CAST(NULL AS {})", name));
    });
    if (cast_statement) {
      const duck::LogicalType type(
          duckdb_prepared_statement_column_logical_type(cast_statement->get(), 0));
      const Type mapped_type = duck::MapLogicalType(type.get()).type;
      if (mapped_type.children.empty()) return mapped_type;
    }
    expected_value =
        Format("names of scalar types (cast a column to {} in the query instead)", name);
    return {};
  }

  // Parses a struct such as {'zip': 'VARCHAR'} or a list such as ['VARCHAR', 'DATE'].
  std::vector<Options::TypeOverride> ParseTypes() {
    std::vector<Options::TypeOverride> types;
    if (GetTypeId(value) != DUCKDB_TYPE_STRUCT) {
      for (const std::string& name : GetStrings(value)) types.push_back({"", ResolveType(name)});
      return types;
    }
    duckdb_logical_type type = duckdb_get_value_type(value);
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
      const duck::Value child(duckdb_get_struct_child(value, i));
      types.push_back({duck::CopyAndFreeString(duckdb_struct_type_child_name(type, i)),
                       ResolveType(JoinStrings(GetStrings(child.get()), ""))});
    }
    return types;
  }
};

struct Parameter {
  unsigned reader_mask;
  std::string_view names;  // The name and its aliases, separated by spaces.
  void (*apply)(ReaderArgument& argument, Options& options);
};

constexpr auto kCsv = static_cast<unsigned>(ReaderKind::kCsv);
constexpr auto kJson = static_cast<unsigned>(ReaderKind::kJson);
constexpr auto kXlsx = static_cast<unsigned>(ReaderKind::kXlsx);
constexpr auto kSheets = static_cast<unsigned>(ReaderKind::kSheets);
constexpr unsigned kGrid = kCsv | kXlsx;
constexpr unsigned kData = kGrid | kJson;

void SetDecimalMark(ReaderArgument& argument, Options& options) {
  if (argument.text != "." && argument.text != ",") argument.expected_value = "'.' or ','";
  options.decimal_mark = argument.text[0];
}

void SetThousands(ReaderArgument& argument, Options& options) {
  if (argument.text == "." || argument.text == ",")
    options.decimal_mark = argument.text == "." ? ',' : '.';
}

void SetSheet(ReaderArgument& argument, Options& options) {
  if (GetTypeId(argument.value) == DUCKDB_TYPE_VARCHAR) {
    options.sheet = argument.text;
  } else {
    options.sheet_number = argument.ParseCount();
  }
}

void SetFilename(ReaderArgument& argument, Options& options) {
  const bool is_name = GetTypeId(argument.value) == DUCKDB_TYPE_VARCHAR;
  options.filename_column = is_name ? argument.text : argument.ParseBool() ? "filename" : "";
}

void SetLayout(ReaderArgument& argument, Options& options) {
  options.is_array = argument.ParseChoice("array", {"newline_delimited", "nd", "unstructured"});
}

void SetMaxDepth(ReaderArgument& argument, Options& options) {
  if (argument.text != "-1") options.max_depth = argument.ParseCount();
}

// Rejects an option that only DuckDB's reader supports. A call with `columns` uses that reader.
void RequireColumns(ReaderArgument& argument, Options& /*options*/) {
  argument.expected_value = "effect only with the option columns, which gives every column a type";
}

constexpr Parameter kParameters[] = {
    {kCsv, "delim sep separator",
     [](ReaderArgument& argument, Options& options) {
       options.delimiter = argument.ParseDelimiter();
     }},
    {kCsv, "quote",
     [](ReaderArgument& argument, Options& options) { options.quote = argument.ParseCharacter(); }},
    {kCsv, "escape",
     [](ReaderArgument& argument, Options& options) {
       options.escape = argument.ParseCharacter();
     }},
    {kCsv, "comment",
     [](ReaderArgument& argument, Options& options) { options.comment = argument.text; }},
    {kCsv, "allow_quoted_nulls",
     [](ReaderArgument& argument, Options& options) {
       options.quoted_nulls = argument.ParseBool();
     }},
    {kCsv, "null_padding",
     [](ReaderArgument& argument, Options& options) {
       options.null_padding = argument.ParseBool();
     }},
    {kCsv, "strict_mode",
     [](ReaderArgument& argument, Options& options) {
       options.null_padding |= !argument.ParseBool();
     }},
    {kCsv, "force_not_null",
     [](ReaderArgument& argument, Options& options) {
       options.not_null_columns = GetStrings(argument.value);
     }},
    {kCsv | kJson, "encoding",
     [](ReaderArgument& argument, Options& options) { options.encoding = argument.text; }},
    {kJson, "format", SetLayout},
    {kJson, "maximum_depth", SetMaxDepth},
    {kJson, "records",
     [](ReaderArgument& argument, Options& options) {
       options.records = argument.ParseChoice("true", {"false"});
     }},
    {kXlsx, "sheet", SetSheet},
    {kXlsx, "range",
     [](ReaderArgument& argument, Options& options) { options.range = argument.text; }},
    {kXlsx, "stop_at_empty",
     [](ReaderArgument& argument, Options& options) {
       options.stop_at_empty = argument.ParseBool();
     }},
    {kGrid, "skip",
     [](ReaderArgument& argument, Options& options) { options.skip = argument.ParseCount(); }},
    {kGrid, "header",
     [](ReaderArgument& argument, Options& options) { options.header = argument.ParseBool(); }},
    {kGrid, "thousands", SetThousands},
    {kGrid, "decimal_separator", SetDecimalMark},
    {kGrid, "names column_names",
     [](ReaderArgument& argument, Options& options) {
       options.names = GetStrings(argument.value);
     }},
    {kGrid, "normalize_names",
     [](ReaderArgument& argument, Options& options) {
       options.normalize_names = argument.ParseBool();
     }},
    {kGrid, "types dtypes column_types",
     [](ReaderArgument& argument, Options& options) { options.types = argument.ParseTypes(); }},
    {kData, "all_varchar",
     [](ReaderArgument& argument, Options& options) { options.all_text = argument.ParseBool(); }},
    {kData, "nullstr",
     [](ReaderArgument& argument, Options& options) {
       options.null_texts = GetStrings(argument.value);
     }},
    {kData, "ignore_errors",
     [](ReaderArgument& argument, Options& options) {
       options.ignore_errors = argument.ParseBool();
     }},
    {kData, "timestampformat timestamp_format dateformat date_format",
     [](ReaderArgument& argument, Options& options) {
       options.time_formats.push_back(argument.text);
     }},
    {kData, "union_by_name",
     [](ReaderArgument& argument, Options& options) {
       options.union_by_name = argument.ParseBool();
     }},
    {kData, "hive_partitioning",
     [](ReaderArgument& argument, Options& options) {
       options.hive_partitioning = argument.ParseBool();
     }},
    {kData, "hive_types",
     [](ReaderArgument& argument, Options& options) {
       options.partition_types = argument.ParseTypes();
     }},
    {kData, "hive_types_autocast",
     [](ReaderArgument& argument, Options& options) {
       options.infers_partition_types = argument.ParseBool();
     }},
    {kCsv, "auto_type_candidates store_rejects rejects_limit rejects_scan rejects_table",
     RequireColumns},
    {kJson, "convert_strings_to_integers", RequireColumns},
    {kData | kSheets, "filename", SetFilename},
    // Ignored: these tune DuckDB's sampling and buffers, or set properties that are always
    // detected.
    {kCsv | kJson, "auto_detect compression sample_size", nullptr},
    {kCsv, "buffer_size files_to_sniff max_line_size maximum_line_size new_line parallel", nullptr},
    {kJson, "maximum_object_size maximum_sample_files", nullptr},
    {kJson, "field_appearance_threshold map_inference_threshold", nullptr},
    {kXlsx, "empty_as_varchar", nullptr},
};

}  // namespace

std::vector<std::string> GetStrings(duckdb_value value) {
  if (duckdb_is_null_value(value)) return {};
  if (GetTypeId(value) != DUCKDB_TYPE_LIST)
    return {duck::CopyAndFreeString(duckdb_get_varchar(value))};
  std::vector<std::string> texts;
  for (idx_t i = 0; i < duckdb_get_list_size(value); ++i) {
    const duck::Value item(duckdb_get_list_child(value, i));
    for (std::string& text : GetStrings(item.get())) texts.push_back(std::move(text));
  }
  return texts;
}

std::vector<std::string> ListOptionNames(ReaderKind reader) {
  std::vector<std::string> names;
  for (const Parameter& parameter : kParameters) {
    if ((parameter.reader_mask & static_cast<unsigned>(reader)) == 0) continue;
    std::ranges::move(SplitString(parameter.names, ' '), std::back_inserter(names));
  }
  return names;
}

Result<BoundOptions> ReadOptions(ReaderKind reader, duckdb_bind_info call,
                                 duckdb_database database) {
  BoundOptions bound_options;
  for (const Parameter& parameter : kParameters) {
    if ((parameter.reader_mask & static_cast<unsigned>(reader)) == 0 || !parameter.apply) continue;
    for (const std::string& name : SplitString(parameter.names, ' ')) {
      const duck::Value value(duckdb_bind_get_named_parameter(call, name.c_str()));
      if (!value || duckdb_is_null_value(value.get())) continue;
      ReaderArgument argument{value.get(), database,
                              duck::CopyAndFreeString(duckdb_get_varchar(value.get()))};
      parameter.apply(argument, bound_options.options);
      if (!argument.expected_value.empty()) {
        return MakeError(
            code::kInvalidInput,
            Format("The option {} takes {}; the value is {}.", name, argument.expected_value,
                   QuoteByDoubling(TruncateUtf8(argument.text, 60), '\'')));
      }
      bound_options.cache_key +=
          Format("{}={},", name, duck::CopyAndFreeString(duckdb_value_to_string(value.get())));
    }
  }
  return bound_options;
}

}  // namespace penstock::engine
