#include "api/relations/export.h"

#include "access/active_call.h"
#include "base/format.h"
#include "base/text.h"
#include "dispatch/request_context.h"
#include "services/relations/table_exporter.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::ExportResponse> HandleExport(RequestContext& call, const api::ExportRequest& request,
                                         Catalog& catalog, const TableExporter& exporter) {
  const Workspace& workspace = call.workspace();
  const fs::path path = TRY(MakeWorkspaceRelative(workspace, request.destination));
  call.audit.detail = Format("{} to {}", request.relation, path.string());
  TRY(call.active_call->BeginAudit(call.audit));

  const std::string format = TRY(ResolveExportFormat(request.format, path));
  const TableReference table = TRY(ResolveTableReference(catalog, workspace, request.relation));
  ExportResult result = TRY(exporter.ExportTable(
      workspace, table, {.path = path, .format = format, .escape_formulas = !request.raw},
      call.context.WithTimeout(request.timeout)));
  call.audit.row_count = result.row_count;
  return api::ExportResponse{.relation_name = table.name,
                             .destination = path,
                             .path = GetPathForCaller(call.caller, path),
                             .format = format,
                             .row_count = result.row_count,
                             .bytes = result.size_bytes,
                             .message = Format("Wrote {} row{} to {} ({}).", result.row_count,
                                               result.row_count == 1 ? "" : "s", path.string(),
                                               FormatByteSize(result.size_bytes)),
                             .warnings = std::move(result.warnings)};
}

}  // namespace penstock::handlers
