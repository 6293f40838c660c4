#pragma once

#include "api/operation.h"

namespace penstock::api {

struct DescribeRequest {
  std::string name;
  std::string database;
  std::string table;
  bool all = false;
  size_t offset = 0;
};
API_SCHEMA(DescribeRequest,
           FIELD(name, .option = "NAME", .help = "The connection.", .required = true),
           FIELD(database, .option = "--database D", .help = "List this database's tables."),
           FIELD(table, .option = "--table T",
                 .help = "List this table's columns: `table` or `schema.table`."),
           FIELD(all, .option = "--all",
                 .help = "Save every table and column of the database to one file."),
           FIELD(offset, .option = "--offset N", .help = kOffsetHelp));

struct ColumnDescription {
  std::string name;
  std::string type;
  bool nullable = true;
  bool primary_key = false;
  std::string references;
  std::string comment;
};
API_SCHEMA(ColumnDescription, FIELD(name), FIELD(type), FIELD(nullable),
           FIELD(primary_key, .omit_empty = true), FIELD(references, .omit_empty = true),
           FIELD(comment, .omit_empty = true));

struct TableAttributes {
  std::string kind;
  std::optional<int64_t> row_estimate;
  std::string comment;
};
API_SCHEMA(TableAttributes, FIELD(kind), FIELD(row_estimate), FIELD(comment, .omit_empty = true));

struct TableSummary {
  std::string name;
  TableAttributes attributes;
};
API_SCHEMA(TableSummary, FIELD(name), FIELD(attributes, .flatten = true));

struct TableDescription {
  std::string table;
  TableAttributes attributes;
  std::vector<ColumnDescription> columns;
};
API_SCHEMA(TableDescription, FIELD(table), FIELD(attributes, .flatten = true), FIELD(columns));

// The contents of a file under metadata/. At most one of the optional members is set.
struct SchemaSnapshot {
  std::string connection;
  std::string database;
  std::optional<std::vector<std::string>> databases;
  std::optional<std::vector<TableSummary>> tables;
  std::optional<TableDescription> table;
};
API_SCHEMA(SchemaSnapshot, FIELD(connection), FIELD(database, .omit_empty = true), FIELD(databases),
           FIELD(tables), FIELD(table, .flatten = true));

struct SchemaCounts {
  size_t table_count = 0;
  size_t column_count = 0;
};
API_SCHEMA(SchemaCounts, FIELD(table_count), FIELD(column_count));

struct SchemaPageInfo {
  size_t total = 0;
  bool truncated = false;
};
API_SCHEMA(SchemaPageInfo, FIELD(total), FIELD(truncated));

struct DescribeResponse {
  SchemaSnapshot snapshot;             // Its list is reduced to one page.
  std::optional<SchemaCounts> counts;  // Set for `all`.
  std::optional<SchemaPageInfo> page;  // Set otherwise.
  std::string artifact_path;
  std::optional<size_t> next_offset;
  std::vector<std::string> next_actions;
};
API_SCHEMA(DescribeResponse, FIELD(snapshot, .flatten = true), FIELD(counts, .flatten = true),
           FIELD(page, .flatten = true), FIELD(artifact_path), FIELD(next_offset),
           FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<DescribeRequest, DescribeResponse> kDescribe{{
    .name = "describe",
    .command = {.summary =
                    "List a connection's databases, a database's tables, or a table's columns.",
                .description = "The complete result is saved under connections/NAME/metadata/.",
                .examples = {"connection describe shop", "connection describe shop --all",
                             "connection describe shop --database shop",
                             "connection describe shop --database shop --table orders --json"}},
}};

}  // namespace penstock::api
