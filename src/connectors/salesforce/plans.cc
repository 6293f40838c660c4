#include "connectors/salesforce/plans.h"

#include "http_client/rows.h"
#include "http_client/url.h"

namespace penstock::connectors::salesforce {

Result<std::vector<std::string>> ReadPlans(Org& org, const Soql& soql, BatchSink& sink,
                                           std::optional<uint64_t> row_limit,
                                           const Context& context) {
  static constexpr std::pair<const char*, TypeId> kMembers[] = {
      {"leadingOperationType", TypeId::kText},
      {"relativeCost", TypeId::kDouble},
      {"cardinality", TypeId::kInt64},
      {"sobjectCardinality", TypeId::kInt64},
      {"sobjectType", TypeId::kText},
      {"fields", TypeId::kJson},
      {"notes", TypeId::kJson}};
  http_client::RowWriter writer(kServiceName, http_client::RowLayout::kArrays, sink, row_limit,
                                context);
  for (const auto& [name, type] : kMembers)
    writer.AddColumn(name, http_client::WireType::MakeScalar(type));

  const Json reply = TRY(org.GetJson(
      http_client::AppendQueryString(org.BuildPath("query"), {{"explain", soql.text}}), context));
  Json rows = Json::array();
  for (const Json& plan : GetMember(reply, "plans")) {
    Json& row = rows.emplace_back();
    for (const auto& [name, type] : kMembers) row.push_back(GetMember(plan, name));
  }
  http_client::JsonPage parser;
  TRY(writer.AddRows(*TRY(parser.Parse(SerializeJson(rows), kServiceName))));
  return writer.Finish();
}

}  // namespace penstock::connectors::salesforce
