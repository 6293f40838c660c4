#include "api/discovery/search.h"

#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::search {
namespace {

std::string RenderSearchResults(const api::SearchResponse& response) {
  if (response.results.empty()) return "Nothing matches.";
  return FormatTable(api::Encode(response.results), {"connection", "kind", "name", "type", "text"});
}

}  // namespace

std::vector<Command> Declare() { return {DeriveCommand(api::kSearch, RenderSearchResults)}; }

}  // namespace penstock::commands::search
