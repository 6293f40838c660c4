#pragma once

#include <functional>
#include <map>

#include "api/codec.h"
#include "api/registry.h"
#include "dispatch/dependencies.h"
#include "dispatch/request_context.h"

namespace penstock {

class AccessControl;

// Runs operations for every transport: checks the caller's role, decodes the request, calls the
// handler and completes the audit record. Thread-safe once all handlers are registered.
class Dispatcher {
 public:
  // `after_call` runs at the end of each call, on the call's thread.
  Dispatcher(AccessControl& access_control, std::function<void()> after_call)
      : access_control_(access_control), after_call_(std::move(after_call)) {}

  // Binds each parameter of `handler` after the request to the object of that type in
  // `dependencies`. Throws std::logic_error if one is missing, or if `operation` already has a
  // handler.
  template <class Request, class Response, class... Parameters>
  void RegisterHandler(const api::Operation<Request, Response>& operation,
                       Result<Response> (*handler)(RequestContext&, const Request&, Parameters&...),
                       const Dependencies& dependencies) {
    RegisterErasedHandler(
        *api::FindOperation(operation.spec.name),
        [handler, ... bound = &dependencies.Get<Parameters>()](
            RequestContext& call, const void* request, void* response) -> Result<> {
          *static_cast<Response*>(response) =
              TRY(handler(call, *static_cast<const Request*>(request), *bound...));
          return {};
        });
  }

  // Runs the operation `name` and returns its envelope. A handler's exception becomes an error.
  Json ExecuteOperation(const Principal& caller, std::string_view name, const Json& arguments,
                        const Context& context) const;

  // Runs `operation` from another handler, as a separate call with its own authorization and audit
  // record.
  template <class Request, class Response>
  Result<Response> CallOperation(const Principal& caller,
                                 const api::Operation<Request, Response>& operation,
                                 const Request& request, const Context& context) const {
    Response response;
    TRY(RunCall(caller, operation.spec.name, api::Encode(request), context, &response));
    return response;
  }

  // Audits a call that its transport rejected before ExecuteOperation.
  void AuditRejectedCall(const Principal& caller, std::string_view name, const AuditDetails& audit,
                         const Error& error) const;

 private:
  // `request` and `response` point to the operation's own types.
  using ErasedHandler =
      std::function<Result<>(RequestContext&, const void* request, void* response)>;

  struct Route {
    const api::OperationInfo& operation;
    ErasedHandler handler;
  };

  void RegisterErasedHandler(const api::OperationInfo& operation, ErasedHandler handler);
  const Route* FindRoute(std::string_view name) const;
  Result<> RunCall(const Principal& caller, std::string_view name, const Json& arguments,
                   const Context& context, void* response) const;
  Result<> RunAuthorized(const Route& route, RequestContext& call, const Json& arguments,
                         void* response) const;
  static Result<> RunHandler(const Route& route, RequestContext& call, const Json& arguments,
                             void* response);

  AccessControl& access_control_;
  const std::function<void()> after_call_;
  std::map<std::string_view, Route> routes_;
};

// Returns the connection name or id in the undecoded `arguments`, or "" if there is none.
std::string GetConnectionArgument(const Principal& caller, const Json& arguments);

}  // namespace penstock
