#include "connectors/pg/schema.h"

#include <algorithm>
#include <unordered_map>

#include "base/format.h"
#include "connectors/pg/dialect.h"
#include "connectors/pg/encoding.h"

namespace penstock::connectors::pg {
namespace {

// With this search path, no user object can shadow a catalog object, and every user-defined type is
// printed with its schema.
constexpr const char* kSetCatalogSearchPath = "SET LOCAL search_path = pg_catalog, pg_temp";

// System tables are listed only if the filter names them.
constexpr const char* kListedTablesCte = R"(
WITH listed AS (
  SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition, c.reltuples
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
    AND CASE WHEN $1::text = '' THEN n.nspname NOT IN ('pg_catalog', 'information_schema')
             ELSE $1 = n.nspname || '.' || c.relname
                  OR ($1 = c.relname AND n.nspname <> 'information_schema') END
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')))";

constexpr const char* kTablesQuery = R"(
SELECT t.oid, t.nspname, t.relname,
  CASE WHEN t.relkind = 'v' THEN 'view' WHEN t.relkind = 'm' THEN 'materialized view'
       WHEN t.relkind = 'f' THEN 'foreign table' WHEN t.relispartition THEN 'partition'
       ELSE 'table' END,
  CASE WHEN t.relkind <> 'v' AND t.reltuples >= 0 THEN t.reltuples::bigint END, d.description
FROM listed t LEFT JOIN pg_description d
  ON d.objoid = t.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0)";

constexpr const char* kColumnsQuery = R"(
SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod),
  a.attnotnull OR y.typnotnull, d.description
FROM listed t JOIN pg_attribute a ON a.attrelid = t.oid JOIN pg_type y ON y.oid = a.atttypid
LEFT JOIN pg_description d
  ON d.objoid = t.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
WHERE a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(t.oid, a.attnum, 'SELECT')
ORDER BY a.attrelid, a.attnum)";

// A foreign key to a partitioned table is repeated for each partition. The declared key sorts
// first.
constexpr const char* kKeysQuery = R"(
SELECT k.conrelid, a.attname, n.nspname || '.' || f.relname || '.' || fa.attname
FROM listed t JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype IN ('p', 'f')
CROSS JOIN unnest(k.conkey, k.confkey) AS pair(own, other)
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = pair.own
LEFT JOIN pg_attribute fa ON fa.attrelid = k.confrelid AND fa.attnum = pair.other
LEFT JOIN pg_class f ON f.oid = k.confrelid LEFT JOIN pg_namespace n ON n.oid = f.relnamespace
ORDER BY f.relispartition, k.conname)";

constexpr const char* kRoleQuery = R"(
SELECT split_part(current_setting('server_version'), ' ', 1), current_user, current_database(),
  (SELECT bool_or(rolsuper) FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')),
  (SELECT string_agg(rolname, ', ' ORDER BY rolname) FROM pg_roles
   WHERE pg_has_role(oid, 'MEMBER') AND (rolcreaterole OR rolreplication OR rolname IN (
     'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program',
     'pg_signal_backend', 'rds_superuser', 'cloudsqlsuperuser', 'azure_pg_admin'))),
  (SELECT count(*) FROM pg_class
   WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
     AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE')))";

// Selects the types and their base and element types. The scale of money depends on the locale.
constexpr const char* kTypesQuery = R"(
WITH RECURSIVE requested(oid) AS (
  SELECT pg_catalog.unnest($1::pg_catalog.oid[])
  UNION
  SELECT part FROM requested JOIN pg_catalog.pg_type t USING (oid),
    pg_catalog.unnest(ARRAY[t.typbasetype, t.typelem]) part)
SELECT t.oid,
  pg_catalog.encode(pg_catalog.convert_to(t.typname, pg_catalog.getdatabaseencoding()), 'hex'),
  t.typcategory, t.typbasetype,
  CASE WHEN t.oid = 790 THEN pg_catalog.scale(0::pg_catalog.money::numeric) ELSE t.typtypmod END,
  e.oid
FROM requested JOIN pg_catalog.pg_type t USING (oid)
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ',')";

using TablesByOid = std::unordered_map<int64_t, TableInfo>;

void AddColumns(const Reply& reply, TablesByOid& tables) {
  for (int row = 0; row < reply.GetRowCount(); ++row) {
    const auto table = tables.find(reply.GetInteger(row, 0));
    if (table == tables.end()) continue;
    table->second.columns.push_back({.name = reply.GetString(row, 1),
                                     .type = reply.GetString(row, 2),
                                     .nullable = !reply.GetBool(row, 3),
                                     .comment = reply.GetString(row, 4)});
  }
}

void AddKeys(const Reply& reply, TablesByOid& tables) {
  for (int row = 0; row < reply.GetRowCount(); ++row) {
    const auto table = tables.find(reply.GetInteger(row, 0));
    if (table == tables.end()) continue;
    auto& columns = table->second.columns;
    const auto column = std::ranges::find(columns, reply.GetString(row, 1), &ColumnInfo::name);
    if (column == columns.end()) continue;
    std::string references = reply.GetString(row, 2);
    column->primary_key |= references.empty();
    if (column->references.empty()) column->references = std::move(references);
  }
}

// `encoding` is the client encoding: UTF8, or the server encoding, which disables conversion.
Result<std::vector<TableInfo>> QueryTables(Connection& connection, const TableFilter& filter,
                                           const std::string& encoding, const Context& context) {
  const ScopeExit end_transaction([&] { connection.EndTransaction(); });
  const auto read_reply = [&] {
    Result<Reply> reply = connection.ReadReply(context);
    if (reply) reply->SetEncoding(encoding);
    return reply;
  };
  const sql::Value name = {sql::Value::Kind::kText, filter.table};
  TRY(connection.BeginTransaction(context, Connection::Isolation::kTransaction));
  connection.QueueStatement(kSetCatalogSearchPath);
  const bool is_unconverted = encoding != "UTF8";
  if (is_unconverted) {
    connection.QueueStatement("SET LOCAL client_encoding = " +
                              sql::QuoteString(encoding, kDialect));
  }
  connection.QueueStatement(
      "SET LOCAL jit = off");  // JIT compilation would dominate these queries.
  connection.QueueStatement(std::string(kListedTablesCte).append(kTablesQuery), {&name, 1});
  if (filter.with_columns) {
    connection.QueueStatement(std::string(kListedTablesCte).append(kColumnsQuery), {&name, 1});
    connection.QueueStatement(std::string(kListedTablesCte).append(kKeysQuery), {&name, 1});
  }
  TRY(connection.SubmitPipeline(Connection::TransactionMode::kRollBack, context));
  TRY(connection.ReadReply(context));
  TRY(connection.ReadReply(context));
  if (is_unconverted) TRY(connection.ReadReply(context));

  TablesByOid tables;
  const Reply reply = TRY(read_reply());
  for (int row = 0; row < reply.GetRowCount(); ++row) {
    tables[reply.GetInteger(row, 0)] = {.schema = reply.GetString(row, 1),
                                        .name = reply.GetString(row, 2),
                                        .kind = reply.GetString(row, 3),
                                        .row_estimate = ParseNumber(reply.GetString(row, 4)),
                                        .comment = reply.GetString(row, 5)};
  }
  if (filter.with_columns) {
    AddColumns(TRY(read_reply()), tables);
    AddKeys(TRY(read_reply()), tables);
  }
  std::vector<TableInfo> table_list;
  for (auto& [oid, table] : tables) table_list.push_back(std::move(table));
  return table_list;
}

}  // namespace

// One byte that the server cannot convert fails the entire query. In that case the catalog is read
// unconverted, and `filter.table` is matched with the decoded names, which may contain U+FFFD.
Result<std::vector<TableInfo>> ReadTables(Connection& connection, const TableFilter& filter,
                                          const Context& context) {
  const std::string encoding(connection.GetServerEncoding());
  if (!filter.table.contains("\uFFFD")) {
    auto converted = QueryTables(connection, filter, "UTF8", context);
    if (converted || !IsEncodingError(converted.error())) return converted;
  }
  auto tables =
      TRY(QueryTables(connection, {.with_columns = filter.with_columns}, encoding, context));
  std::erase_if(tables, [&](const TableInfo& table) {
    return !filter.table.empty() && filter.table != table.name &&
           filter.table != table.schema + "." + table.name;
  });
  return tables;
}

Result<ConnectionTestResult> CheckRole(Connection& connection, const Context& context) {
  const ScopeExit end_transaction([&] { connection.EndTransaction(); });
  TRY(connection.BeginTransaction(context));
  connection.QueueStatement(kSetCatalogSearchPath);
  connection.QueueStatement(kRoleQuery);
  const Reply role =
      TRY(connection.FetchLastReply(Connection::TransactionMode::kRollBack, context));
  ConnectionTestResult result = {Format("Connected to PostgreSQL {}, database {}, as {}{}.",
                                        role.GetString(0, 0), role.GetString(0, 2),
                                        role.GetString(0, 1), connection.DescribeRoute())};
  const auto add_warning = [&](const std::string& privilege) {
    result.warnings.push_back(Format(
        "The role {} is privileged: it {}. Writes are rejected, but only the role's privileges "
        "restrict a stored function, so prefer a read-only role.",
        role.GetString(0, 1), privilege));
  };
  if (role.GetBool(0, 3)) {
    add_warning("is a superuser");
  } else if (!role.GetString(0, 4).empty()) {
    add_warning("has the administrative rights of " + role.GetString(0, 4));
  } else if (const int64_t writable_count = role.GetInteger(0, 5); writable_count > 0) {
    add_warning(Format("can write to {} table{}", writable_count, writable_count == 1 ? "" : "s"));
  }
  return result;
}

bool HasAllTypes(const TypeCatalog& types, std::span<const ResultColumn> columns) {
  return std::ranges::all_of(
      columns, [&](const ResultColumn& column) { return types.Find(column.oid, -1).has_value(); });
}

Result<> LoadTypes(Connection& connection, Connection::TransactionMode mode,
                   std::span<const ResultColumn> columns, TypeCatalog& types,
                   const Context& context) {
  std::vector<std::string> oids;
  for (const ResultColumn& column : columns) oids.push_back(std::to_string(column.oid));
  const sql::Value oid_array = {sql::Value::Kind::kText, "{" + JoinStrings(oids, ",") + "}"};
  connection.QueueStatement(kTypesQuery, {&oid_array, 1});
  const Reply reply = TRY(connection.FetchLastReply(mode, context));
  for (int row = 0; row < reply.GetRowCount(); ++row) {
    const std::string name = DecodeHex(reply.GetString(row, 1)).value_or("");
    types.Add(reply.GetInteger(row, 0), {.name = DecodeLossy(name, connection.GetServerEncoding()),
                                         .category = reply.GetString(row, 2)[0],
                                         .base = static_cast<Oid>(reply.GetInteger(row, 3)),
                                         .modifier = static_cast<int>(reply.GetInteger(row, 4)),
                                         .element = static_cast<Oid>(reply.GetInteger(row, 5))});
  }
  return {};
}

}  // namespace penstock::connectors::pg
