#pragma once

#include "services/relations/table_reference.h"

namespace penstock {

// Returns `requested_format`, or else the extension of `path`, in lower case. Fails with `usage` if
// that is not a supported format.
Result<std::string> ResolveExportFormat(const std::optional<std::string>& requested_format,
                                        const fs::path& path);

struct ExportOptions {
  fs::path path;                // Relative to the workspace root.
  std::string format;           // From `ResolveExportFormat`.
  bool escape_formulas = true;  // See `tabular::TextWriter`.
};

struct ExportResult {
  uint64_t row_count = 0;
  int64_t size_bytes = 0;
  std::vector<std::string> warnings;
};

// Writes a relation, a table or a view to a workspace file. Thread-safe.
class TableExporter {
 public:
  explicit TableExporter(const DuckdbService& duckdb) : duckdb_(duckdb) {}

  // Replaces the file atomically. A failure leaves an existing file unchanged.
  Result<ExportResult> ExportTable(const Workspace& workspace, const TableReference& table,
                                   const ExportOptions& options, const Context& context) const;

 private:
  const DuckdbService& duckdb_;
};

}  // namespace penstock
