#include "services/relations/table_reference.h"

#include "access/authorization.h"
#include "base/format.h"
#include "base/text.h"
#include "results/table_buffer.h"
#include "services/lineage/relation_lookup.h"

namespace penstock {

std::string TableReference::FormatQuotedName() const {
  return ReplaceAll(QuoteByDoubling(name, '"'), ".", "\".\"");
}

Result<TableReference> ResolveTableReference(Catalog& catalog, const Workspace& workspace,
                                             std::string_view name) {
  TableReference table{.connection = std::string(kDuckdbName)};
  if (const auto user_object = TRY(FindUserObject(catalog, workspace.id, name))) {
    table.name = user_object->name;
    return table;
  }
  const Relation relation = TRY(RequireRelation(catalog, workspace, name));
  table.name = relation.name;
  table.run_id = relation.run_id;
  if (const auto run = TRY(FindRun(catalog, relation.run_id))) {
    table.connection = run->connection;
    table.row_count = run->row_count;
  }
  return table;
}

Result<ResultSchema> ReadTableSchema(const DuckdbService& duckdb, const Workspace& workspace,
                                     const TableReference& table, const Context& context) {
  TableBuffer buffer;
  TRY(duckdb.ExecuteQuery(workspace, {.sql = Format("FROM {} LIMIT 0", table.FormatQuotedName())},
                          buffer, context));
  return buffer.FinalizeSchema();
}

}  // namespace penstock
