#pragma once

#include <string>
#include <string_view>

namespace penstock {

// Returns `connector_syntax` followed by the SYNTAX.md section common to all storage connectors.
inline std::string AppendStorageSyntax(std::string_view connector_syntax) {
  return std::string(connector_syntax) +
#include "storage/SYNTAX.md.inc"
      ;
}

}  // namespace penstock
