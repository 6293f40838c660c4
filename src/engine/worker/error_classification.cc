#include "engine/worker/error_classification.h"

#include <algorithm>

namespace penstock::engine {

Error ClassifyError(Error error) {
  if (error.code != code::kQueryFailed) return error;
  const std::string& message = error.message;
  if (message.starts_with("Catalog Error: Copy Function") && message.contains("xlsx")) {
    error.message = "COPY does not support the xlsx format in this engine.";
    error.next_actions = {
        "Remove the COPY, so that the query's rows become a relation. Then run `connection "
        "export RELATION --to FILE.xlsx`."};
  } else if (message.contains("the configuration has been locked")) {
    error.next_actions = {
        "Other queries share the engine, so a file may set only TimeZone, the schema and "
        "variables."};
  } else if (message.contains("extension") &&
             (message.contains("INSTALL") || message.contains("/extensions/") ||
              message.contains("external extensions"))) {
    error.next_actions = {
        "The engine includes the Parquet, JSON, ICU and Excel extensions, and cannot download "
        "others. To query another source, add it with `connection add`."};
  } else if (message.starts_with("Permission Error")) {
    error.code = code::kPathOutsideWorkspace;
    error.next_actions = {"DuckDB can access only the workspace. Use paths relative to its root."};
  } else if (message.contains("No files found that match")) {
    error.code = code::kFileNotFound;
    error.next_actions = {"Paths are relative to the workspace root, as in 'data/uploads/x.csv'."};
  } else if (message.starts_with("Out of Memory Error")) {
    error.code = code::kLimitExceeded;
    error.message.resize(std::min(message.size(), message.find("\n\nPossible solutions")));
    error.next_actions = {
        "Sorts, joins and groupings spill to disk, but a single large list or string cannot. "
        "Process fewer rows or columns in one query."};
  } else if (message.starts_with("Catalog Error: Table")) {
    error.next_actions = {"`connection relations` lists the stored results."};
  }
  return error;
}

}  // namespace penstock::engine
