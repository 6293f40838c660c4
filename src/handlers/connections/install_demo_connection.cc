#include "api/connections/install_demo_connection.h"

#include "api/codec.h"
#include "base/format.h"
#include "demo/samples.h"
#include "dispatch/request_context.h"
#include "services/connections/demo_installer.h"

namespace penstock::handlers {

namespace {

std::unexpected<Error> MakeAmbiguousSampleError() {
  api::DemoConnectionList list;
  for (const demo::Sample& sample : demo::GetSamples()) {
    list.available_demo_connections.push_back({.name = std::string(sample.name),
                                               .display_name = std::string(sample.display_name),
                                               .description = std::string(sample.description)});
  }
  auto failure =
      MakeError(code::kNotFound, "The request does not match exactly one demo connection.",
                {"Set demo_connection to a name from available_demo_connections."});
  failure.error().details = api::Serialize(std::move(list));
  return failure;
}

}  // namespace

Result<api::InstallDemoConnectionResponse> HandleInstallDemoConnection(
    RequestContext& call, const api::InstallDemoConnectionRequest& request,
    DemoInstaller& installer) {
  const demo::Sample* sample = FindSampleByKeywords(
      request.demo_connection.empty() ? request.intent_text : request.demo_connection);
  if (sample == nullptr) return MakeAmbiguousSampleError();
  const Connection connection = TRY(installer.InstallSample(call, *sample, request.display_name));
  call.audit.connection = connection.name;
  return api::InstallDemoConnectionResponse{
      .connection_name = connection.name,
      .connection_id = connection.id,
      .display_name = connection.display_name,
      .type = connection.type,
      .message = Format("{} is in this workspace. {}", connection.name, sample->description),
      .next_actions = {Format("connection describe {} --database main", connection.name)}};
}

}  // namespace penstock::handlers
