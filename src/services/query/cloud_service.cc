#include "services/query/cloud_service.h"

#include "services/lineage/run_history.h"
#include "services/query/query_response.h"

namespace penstock {
namespace {

constexpr auto kIdentityTimeout = std::chrono::seconds(120);

Result<QueryOutcome> StreamResources(const AuthorizedConnection& access, BatchSink& sink,
                                     const Context& context) {
  const std::string& provider = access.spec().type;
  Batch batch;
  for (const char* name :
       {"provider", "account", "id", "name", "service", "type", "region", "resource_group"}) {
    batch.fields.push_back({name, Column({TypeId::kText})});
  }
  batch.fields.push_back({"tags", Column({TypeId::kJson})});
  const auto append_resource = [&](const CloudResource& resource) -> Result<> {
    const std::string tags = resource.tags.is_object() ? SerializeJson(resource.tags) : "{}";
    auto field = batch.fields.begin();
    for (const std::string* value :
         {&provider, &resource.account, &resource.id, &resource.name, &resource.service,
          &resource.type, &resource.region, &resource.resource_group, &tags}) {
      Column& column = field++->column;
      value->empty() ? column.AppendNull() : column.AppendBytes(*value);
    }
    return batch.row_count() < Batch::kTargetRows ? Result<>() : sink.Write(batch);
  };
  const std::vector<std::string> gaps = TRY(access.ListResources(append_resource, context));
  TRY(sink.Write(batch));
  return QueryOutcome{.warnings = gaps, .fields = {{"not_covered", gaps}}};
}

}  // namespace

Result<api::IdentityResponse> CloudService::GetIdentity(RequestContext& call,
                                                        std::string_view name_or_id) const {
  const Context context = call.context.WithTimeout(kIdentityTimeout);
  const AuthorizedConnection access =
      TRY(authorizer_.AuthorizeAgent(call, name_or_id, Permission::kIdentity));
  CloudIdentity identity = TRY(access.GetIdentity(context));
  return api::IdentityResponse{.connection = access.connection().name,
                               .provider = access.spec().type,
                               .account = std::move(identity.account),
                               .principal = std::move(identity.principal),
                               .details = std::move(identity.details)};
}

Result<api::QueryResponse> CloudService::StoreInventory(RequestContext& call,
                                                        std::string_view name_or_id,
                                                        const api::ResultOptions& options) const {
  const AuthorizedConnection access =
      TRY(authorizer_.AuthorizeAgent(call, name_or_id, Permission::kInventory));
  ResultProvenance provenance{.operation = "inventory",
                              .run_id = GenerateRunId(),
                              .stem = "inventory",
                              .text = "inventory"};
  provenance.SetConnection(access.connection());
  call.audit.run_id = provenance.run_id;
  const auto produce_rows = [&](BatchSink& sink, const Context& context) {
    return StreamResources(access, sink, context);
  };
  return BuildQueryResponse(TRY(materializer_.MaterializeResult(
      call, provenance, options, GetPreviewLimits(options), produce_rows)));
}

}  // namespace penstock
