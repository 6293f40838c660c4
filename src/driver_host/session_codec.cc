#include "driver_host/session_codec.h"

#include "driver_host/protocol.h"

// Each struct is encoded as an array of its members, which keeps a large schema's message small.
namespace penstock::driver_host {
namespace {

// Returns true if `document` is an array with one element for each letter of `types`: s for a
// string, b for a boolean, a for an array, and n for an integer or null.
bool HasTypes(const Json& document, std::string_view types) {
  return document.is_array() &&
         std::ranges::equal(document, types, [](const Json& element, char type) {
           return type == 's'   ? element.is_string()
                  : type == 'b' ? element.is_boolean()
                  : type == 'a' ? element.is_array()
                                : element.is_number_integer() || element.is_null();
         });
}

template <class Integer>
Json EncodeOptional(const std::optional<Integer>& value) {
  return value ? Json(*value) : Json();
}

template <class Integer>
std::optional<Integer> DecodeOptional(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<Integer>());
}

}  // namespace

Json EncodeQueryRequest(const QueryRequest& request) {
  return Json::array({request.text, request.operation, request.params,
                      EncodeOptional(request.row_limit), request.run_id});
}

QueryRequest DecodeQueryRequest(const Json& document) {
  return {.text = document[0],
          .operation = document[1],
          .params = document[2],
          .row_limit = DecodeOptional<uint64_t>(document[3]),
          .run_id = document[4]};
}

Json EncodeTableFilter(const TableFilter& filter) {
  return Json::array({filter.database, filter.table, filter.with_columns});
}

TableFilter DecodeTableFilter(const Json& document) {
  return {.database = document[0], .table = document[1], .with_columns = document[2]};
}

Json EncodeTables(const std::vector<TableInfo>& tables) {
  Json document = Json::array();
  for (const TableInfo& table : tables) {
    Json columns = Json::array();
    for (const ColumnInfo& column : table.columns) {
      columns.push_back(Json::array({column.name, column.type, column.nullable, column.primary_key,
                                     column.references, column.comment}));
    }
    document.push_back(
        Json::array({table.schema, table.name, table.kind, EncodeOptional(table.row_estimate),
                     table.comment, std::move(columns)}));
  }
  return document;
}

Result<std::vector<TableInfo>> DecodeTables(const Json& document) {
  if (!document.is_array()) return MakeMalformedReplyError();
  std::vector<TableInfo> tables;
  for (const Json& table : document) {
    if (!HasTypes(table, "sssnsa")) return MakeMalformedReplyError();
    tables.push_back({.schema = table[0],
                      .name = table[1],
                      .kind = table[2],
                      .row_estimate = DecodeOptional<int64_t>(table[3]),
                      .comment = table[4]});
    for (const Json& column : table[5]) {
      if (!HasTypes(column, "ssbbss")) return MakeMalformedReplyError();
      tables.back().columns.push_back({.name = column[0],
                                       .type = column[1],
                                       .nullable = column[2],
                                       .primary_key = column[3],
                                       .references = column[4],
                                       .comment = column[5]});
    }
  }
  return tables;
}

Json EncodeTestResult(const ConnectionTestResult& test_result) {
  return Json::array({test_result.message, test_result.warnings});
}

Result<ConnectionTestResult> DecodeTestResult(const Json& document) {
  if (!HasTypes(document, "sa")) return MakeMalformedReplyError();
  std::vector<std::string> warnings = TRY(DecodeStrings(document[1]));
  return ConnectionTestResult{.message = document[0], .warnings = std::move(warnings)};
}

Result<std::vector<std::string>> DecodeStrings(const Json& document) {
  if (!document.is_array() || !std::ranges::all_of(document, &Json::is_string)) {
    return MakeMalformedReplyError();
  }
  return document.get<std::vector<std::string>>();
}

}  // namespace penstock::driver_host
