#include "connectors/salesforce/records.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connectors/salesforce/columns.h"

namespace penstock::connectors::salesforce {
namespace {

using http_client::Node;

// Finds a record's members case-insensitively. Members usually arrive in the requested order, so
// each search starts at the previous match.
class MemberIndex {
 public:
  explicit MemberIndex(const Node& record) {
    record.ForEachMember(
        [&](std::string_view key, const Node& value) { members_.emplace_back(key, &value); });
  }

  const Node* Find(std::span<const std::string> keys) {
    for (size_t attempt = 0; attempt < members_.size();
         ++attempt, next_index_ = (next_index_ + 1) % members_.size()) {
      const auto [key, value] = members_[next_index_];
      if (!EqualsIgnoringCase(key, keys.front())) continue;
      return keys.size() == 1 ? value : MemberIndex(*value).Find(keys.subspan(1));
    }
    return nullptr;
  }

 private:
  std::vector<std::pair<std::string_view, const Node*>> members_;
  size_t next_index_ = 0;
};

class RecordReader {
 public:
  RecordReader(Org& org, const Context& context) : org_(org), context_(context) {}

  // Calls `visit` with the records of `result` and of each later page, until `visit` returns false.
  Result<> ForEachPage(const Node& result, const std::function<Result<bool>(const Node&)>& visit) {
    std::optional<http_client::JsonPage> parser;
    http_client::PaginationGuard guard;
    for (const Node* page = &result;;) {
      if (!TRY(visit((*page)["records"])) || (*page)["done"].text() == "true") return {};
      const std::string next((*page)["nextRecordsUrl"].text());
      if (next.empty())
        return http_client::MakeBadReplyError(kServiceName,
                                              "sent an unfinished result without `nextRecordsUrl`");
      TRY(guard.RecordPageToken(kServiceName, next));
      if (!parser) parser.emplace();
      page = TRY(parser->Parse(TRY(org_.GetBody(next, context_)), kServiceName));
    }
  }

  // Appends each record to an open JSON array, as an array of its columns' values.
  Result<> AppendRows(const Node& records, const std::vector<OutputColumn>& outputs,
                      size_t max_rows, std::string& out) {
    for (const Node& record : records) {
      if (max_rows-- == 0) break;
      out += out.back() == '[' ? "[" : ",[";
      MemberIndex members(record);
      for (const OutputColumn& output : outputs) {
        if (&output != &outputs.front()) out += ',';
        TRY(AppendValue(members.Find(output.keys), output, out));
      }
      out += ']';
    }
    return {};
  }

 private:
  Result<> AppendValue(const Node* value, const OutputColumn& output, std::string& out) {
    if (output.children.empty()) {
      value ? value->AppendJson(out) : void(out += "null");
      return {};
    }
    out += '[';
    if (value && !value->is_null()) {
      TRY(ForEachPage(*value, [&](const Node& records) {
        return AppendRows(records, output.children, SIZE_MAX, out).transform([] { return true; });
      }));
    }
    out += ']';
    return {};
  }

  Org& org_;
  const Context& context_;
};

// Adds a text column for each member of the first record that no entry of `outputs` matches.
void AddUnexpectedColumns(const Node& records, std::vector<OutputColumn>& outputs) {
  if (records.begin() == records.end()) return;
  (*records.begin()).ForEachMember([&](std::string_view key, const Node& /*value*/) {
    const auto matches_key = [&](const OutputColumn& output) {
      return EqualsIgnoringCase(output.keys[0], key);
    };
    if (key == "attributes" || std::ranges::any_of(outputs, matches_key)) return;
    outputs.push_back(
        {std::string(key), {std::string(key)}, http_client::WireType::MakeScalar(TypeId::kText)});
  });
}

bool IsBareCount(const Select& select) {
  return select.items.size() == 1 && select.items[0].path.empty() &&
         ContainsString(select.items[0].functions, "count");
}

}  // namespace

Result<std::vector<std::string>> ReadRecords(Org& org, const Soql& soql, BatchSink& sink,
                                             std::optional<uint64_t> row_limit,
                                             const Context& context) {
  const std::string url = http_client::AppendQueryString(
      org.BuildPath(soql.all_rows ? "queryAll" : "query"), {{"q", soql.text}});
  http_client::JsonPage parser;
  const Node& first_page = *TRY(parser.Parse(TRY(org.GetBody(url, context)), kServiceName));

  http_client::RowWriter writer(kServiceName, http_client::RowLayout::kArrays, sink, row_limit,
                                context);
  http_client::JsonPage row_parser;
  const auto add_rows = [&](std::string rows) -> Result<bool> {
    TRY(writer.AddRows(*TRY(row_parser.Parse(std::move(rows), kServiceName))));
    return !writer.is_full();
  };
  if (IsBareCount(soql.select)) {
    writer.AddColumn("count", http_client::WireType::MakeScalar(TypeId::kInt64));
    TRY(add_rows(Format("[[{}]]", first_page["totalSize"].text())));
    return writer.Finish();
  }

  org.EvictExpiredObjects();
  std::vector<OutputColumn> outputs =
      TRY(ResolveOutputColumns(org, soql.select, soql.select.object, context));
  AddUnexpectedColumns(first_page["records"], outputs);
  for (const OutputColumn& output : outputs) writer.AddColumn(output.name, output.wire_type);

  RecordReader reader(org, context);
  TRY(reader.ForEachPage(first_page, [&](const Node& records) -> Result<bool> {
    std::string rows = "[";
    TRY(reader.AppendRows(records, outputs, row_limit.value_or(SIZE_MAX) - writer.row_count(),
                          rows));
    return add_rows(std::move(rows) + "]");
  }));
  return writer.Finish();
}

}  // namespace penstock::connectors::salesforce
