#include "formats/parquet/scan_options.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock::parquet_files {
namespace {

Result<bool> ParseFlag(const std::string& name, const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string text =
      ToLower(value.is_string() ? value.get<std::string>() : SerializeJson(value));
  if (text == "true" || text == "t" || text == "1") return true;
  if (text == "false" || text == "f" || text == "0") return false;
  return MakeError(code::kInvalidInput,
                   Format("The option {} takes true or false; the value is {}.", name,
                          TruncateUtf8(SerializeJson(value), 64)));
}

Result<std::map<std::string, std::string>> ParseHiveTypes(const Json& value) {
  if (!value.is_object() || !std::ranges::all_of(value, &Json::is_string)) {
    return MakeError(code::kInvalidInput, "The option hive_types takes a struct of type names.",
                     {"For example: hive_types = {'day': 'DATE'}"});
  }
  std::map<std::string, std::string> types;
  for (const auto& [key, type_name] : value.items()) types[ToLower(key)] = type_name;
  return types;
}

}  // namespace

Result<ScanOptions> ParseScanOptions(const Json& arguments) {
  static const std::map<std::string, bool ScanOptions::*> kFlags = {
      {"binary_as_string", &ScanOptions::binary_as_string},
      {"can_have_nan", &ScanOptions::can_have_nan},
      {"file_row_number", &ScanOptions::file_row_number},
      {"hive_partitioning", &ScanOptions::hive_partitioning},
      {"hive_types_autocast", &ScanOptions::hive_types_autocast},
      {"union_by_name", &ScanOptions::union_by_name},
      {"with ordinality", &ScanOptions::with_ordinality}};
  // DuckDB accepts these, and they change no result.
  static const std::vector<std::string> kIgnored = {"compression", "debug_use_openssl",
                                                    "explicit_cardinality", "parquet_version"};
  ScanOptions options;
  for (const auto& [name, value] : arguments.items()) {
    if (const auto flag = kFlags.find(name); flag != kFlags.end()) {
      options.*flag->second = TRY(ParseFlag(name, value));
    } else if (name == "filename" && value.is_string()) {
      options.filename_column = value;
    } else if (name == "filename") {
      options.filename_column = TRY(ParseFlag(name, value)) ? "filename" : "";
    } else if (name == "hive_types") {
      options.hive_types = TRY(ParseHiveTypes(value));
    } else if (!ContainsString(kIgnored, name)) {
      return MakeError(
          code::kInvalidInput, Format("read_parquet has no option {}.", name),
          {"Its options include filename, file_row_number, hive_partitioning, hive_types, "
           "union_by_name and binary_as_string."});
    }
  }
  return options;
}

}  // namespace penstock::parquet_files
