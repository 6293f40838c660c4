#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct ExportRequest {
  std::string relation;
  std::string destination;
  std::optional<std::string> format;  // Case-insensitive, so it declares no `choices`.
  bool raw = false;
  Duration timeout = kDefaultTableScanTimeout;
};
API_SCHEMA(
    ExportRequest,
    FIELD(relation, .option = "RELATION", .help = kRelationOrTableHelp, .required = true),
    FIELD(destination, .name = "to", .option = "--to FILE", .help = "The file to write.",
          .required = true),
    FIELD(format, .option = "--format F",
          .help = "csv, tsv, json, jsonl, parquet or xlsx. Default: the file extension."),
    FIELD(raw, .option = "--raw",
          .help = "In CSV, do not prefix an apostrophe to text that begins with = + - or @."),
    FIELD(timeout, .option = "--timeout S", .help = kTableScanTimeoutHelp,
          .max = kMaxTableScanTimeoutSeconds));

struct ExportResponse {
  std::string relation_name;
  std::string destination;  // Relative to the workspace root.
  std::string path;         // Absolute.
  std::string format;
  uint64_t row_count = 0;
  int64_t bytes = 0;
  std::string message;
  std::vector<std::string> warnings;
};
API_SCHEMA(ExportResponse, FIELD(relation_name), FIELD(destination), FIELD(path), FIELD(format),
           FIELD(row_count), FIELD(bytes), FIELD(message), FIELD(warnings));

inline constexpr Operation<ExportRequest, ExportResponse> kExport{{
    .name = "export",
    .command =
        {.summary = "Write a relation to a CSV, Parquet, JSON or Excel file in the workspace.",
         .description =
             "The file is replaced atomically. No value is rounded, and no text becomes a formula.",
         .examples = {"connection export shop_orders --to artifacts/orders.xlsx",
                      "connection export shop_orders --to data/downloads/orders.csv --json"}},
}};

}  // namespace penstock::api
