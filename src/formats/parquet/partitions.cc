#include "formats/parquet/partitions.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"

namespace penstock::parquet_files {
namespace {

// Accepts the directory names that DuckDB's reader accepts.
PartitionValues ParsePartitionValues(std::string_view path) {
  PartitionValues values;
  if (!path.contains('=')) return values;
  std::vector<std::string> directories = SplitString(ReplaceAll(path, "\\", "/"), '/');
  directories.pop_back();
  for (const std::string& directory : directories) {
    const size_t equals_offset = directory.find('=');
    if (equals_offset == 0 || equals_offset == std::string::npos ||
        equals_offset != directory.rfind('=') ||
        directory.find_first_of("?\n") != std::string::npos) {
      continue;
    }
    const std::string value = directory.substr(equals_offset + 1);
    const bool is_null = EqualsIgnoringCase(value, "NULL") || value == "__HIVE_DEFAULT_PARTITION__";
    values.emplace(directory.substr(0, equals_offset),
                   is_null ? std::nullopt : std::optional(PercentDecode(value)));
  }
  return values;
}

std::string DetectType(const std::string& value) {
  const auto integer = ParseNumber(value);
  if (integer && std::to_string(*integer) == value) return "BIGINT";
  const auto date_time = !value.empty() && IsDigit(value[0]) ? ParseDateTime(value) : std::nullopt;
  if (!date_time || !date_time->ToMicros()) return "VARCHAR";
  std::string formatted_value;
  if (date_time->has_time) {
    AppendTimestamp(*date_time->ToMicros(), TypeId::kTimestamp, TimeStyle::kSql, formatted_value);
  } else {
    AppendDate(date_time->days, TimeStyle::kSql, formatted_value);
  }
  if (formatted_value != ReplaceAll(value, "T", " ")) return "VARCHAR";
  return date_time->has_time ? "TIMESTAMP" : "DATE";
}

}  // namespace

Result<Partitions> FindPartitions(const std::vector<std::string>& paths,
                                  const ScanOptions& options) {
  Partitions partitions;
  for (const std::string& path : paths) {
    partitions.values.push_back(options.hive_partitioning ? ParsePartitionValues(path)
                                                          : PartitionValues());
    for (const auto& [key, value] : partitions.values.back()) {
      std::string& type_name = partitions.type_names[key];
      if (!value) continue;
      const std::string detected_type =
          options.hive_types_autocast ? DetectType(*value) : "VARCHAR";
      type_name = type_name.empty() || type_name == detected_type ? detected_type : "VARCHAR";
    }
  }
  std::map<std::string, std::string> unused_types = options.hive_types;
  for (auto& [key, type_name] : partitions.type_names) {
    if (const auto type_override = unused_types.extract(ToLower(key)))
      type_name = type_override.mapped();
    if (type_name.empty()) type_name = "VARCHAR";
  }
  if (!unused_types.empty()) {
    return MakeError(code::kInvalidInput,
                     Format("hive_types names \"{}\", which is not a partition key of these files.",
                            unused_types.begin()->first));
  }
  return partitions;
}

}  // namespace penstock::parquet_files
