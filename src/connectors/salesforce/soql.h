#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Salesforce's response has no column metadata, so the columns are parsed from the query.
namespace penstock::connectors::salesforce {

struct Selection;

// `FROM Contact c, c.Account a` defines c, with an empty `path`, and a, with {"c", "Account"}.
struct Alias {
  std::string name;
  std::vector<std::string> path;
};

struct Select {
  std::string object;  // For a subquery, the child relationship.
  std::vector<Alias> aliases;
  bool is_grouped = false;
  std::vector<Selection> items;
};

struct Selection {
  std::vector<std::string> functions;  // In lower case, outermost first. TYPEOF counts as one.
  std::vector<std::string> path;       // The field path, such as {"Account", "Name"}.
  std::string alias;
  std::optional<Select> subquery;
};

struct Soql {
  std::string text;  // The text to send, without comments, a final semicolon or ALL ROWS.
  bool all_rows = false;
  Select select;
};

// Parses only the select list, FROM and GROUP BY. The server validates the syntax.
Result<Soql> ParseSoql(std::string_view text);

}  // namespace penstock::connectors::salesforce
