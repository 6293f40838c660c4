#include "api/broker/stop.h"

#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"
#include "services/shell/open_shells.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleStop(RequestContext& call, const api::EmptyRequest& /*request*/,
                                        const OpenShellTracker& open_shells,
                                        const BrokerProcess& process) {
  open_shells.WaitForChecks(call.context);
  process.request_stop();
  return api::MessageResponse{"Stopped the broker."};
}

}  // namespace penstock::handlers
