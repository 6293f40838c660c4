#pragma once

#include <string>
#include <vector>

namespace penstock::engine {

// Returns the sorted paths of the regular files that match `pattern`, as in DuckDB: `*`, `?` and
// `[a-z]` match within a name, and `**` matches any number of directories that are not symlinks.
// DuckDB's own glob() fails on a name that is not UTF-8.
std::vector<std::string> ExpandGlob(const std::string& pattern);

}  // namespace penstock::engine
