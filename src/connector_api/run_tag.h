#pragma once

#include <string>
#include <string_view>

#include "base/format.h"

namespace penstock {

// The key under which a source records `QueryRequest::run_id`.
inline constexpr std::string_view kRunTagKey = "penstock_run";

// Returns "penstock_run=<run_id>", for use in a SQL comment or a list of tags.
inline std::string FormatRunTag(std::string_view run_id) {
  return Format("{}={}", kRunTagKey, run_id);
}

}  // namespace penstock
