#include "dispatch/dispatcher.h"

#include <stdexcept>

#include "access/active_call.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/embedded_password.h"
#include "ipc/envelope.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

using api::RequiredRole;

Result<> CheckRole(const api::OperationSpec& operation, const Principal& caller) {
  if (caller.workspace.has_value() != (operation.role == RequiredRole::kAgent)) {
    return MakeError(code::kForbidden, Format("{} is {}.", operation.name,
                                              caller.workspace ? "for users, not for agents"
                                                               : "for a workspace's agent"));
  }
  if (operation.role == RequiredRole::kAdmin && !caller.user.is_admin) {
    return MakeError(code::kForbidden, Format("Only an admin may use {}.", operation.name));
  }
  return {};
}

// Errors and audit records include these arguments, so a misplaced connection string is rejected.
Result<> CheckNoPasswordInNames(const Json& arguments) {
  constexpr std::string_view kNameKeys[] = {
      "name",  "connection", "connection_id", "connection_name", "display_name", "type",
      "owner", "grants",     "workspace",     "workspaces",      "assign",       "unassign"};
  if (!arguments.is_object()) return {};
  for (const auto& [key, value] : arguments.get_ref<const Json::object_t&>()) {
    if (!std::ranges::contains(kNameKeys, key)) continue;
    const bool has_password = value.is_string()
                                  ? ContainsPassword(value.get_ref<const std::string&>())
                                  : ContainsPassword(SerializeJson(value));
    if (!has_password) continue;
    return MakeError(code::kInvalidInput,
                     Format("`{}` takes a name, not a connection string with a password.", key),
                     {"A user enters a connection string in the console, or with --url."});
  }
  return {};
}

// On a full disk, users' operations and those that free space use the reserve. Other audited
// operations fail.
Result<> PrepareDiskSpace(const api::OperationSpec& operation, const User& user,
                          DiskReserve& reserve) {
  if (!operation.is_audited) return {};
  if (operation.role == RequiredRole::kAgent && !operation.frees_disk_space) {
    return reserve.Restore();
  }
  reserve.PreallocateCatalogSpace(user.is_admin);
  return {};
}

// Reads the undecoded `arguments`, so that the record of an invalid request has the detail too.
std::string GetAuditDetail(const api::TypeInfo& request_type, const Json& arguments) {
  for (const api::Field& field : request_type.fields) {
    if (field.is_audit_detail) return GetString(arguments, field.name);
    if (!field.flatten) continue;
    std::string detail = GetAuditDetail(api::UnwrapOptional(field.get_type()), arguments);
    if (!detail.empty()) return detail;
  }
  return "";
}

}  // namespace

void Dispatcher::RegisterErasedHandler(const api::OperationInfo& operation, ErasedHandler handler) {
  if (routes_.emplace(operation.spec.name, Route{operation, std::move(handler)}).second) return;
  throw std::logic_error(Format("The operation {} has two handlers", operation.spec.name));
}

const Dispatcher::Route* Dispatcher::FindRoute(std::string_view name) const {
  const auto it = routes_.find(name);
  return it == routes_.end() ? nullptr : &it->second;
}

Json Dispatcher::ExecuteOperation(const Principal& caller, std::string_view name,
                                  const Json& arguments, const Context& context) const {
  const Route* route = FindRoute(name);
  const api::OwnedValue response =
      route == nullptr ? api::OwnedValue(nullptr, nullptr) : route->operation.create_response();
  Result<> result = RunCall(caller, name, arguments, context, response.get());
  if (!result) return BuildEnvelope(name, std::unexpected(std::move(result).error()));
  return BuildEnvelope(name,
                       api::EncodeValue(route->operation.get_response_type(), response.get()));
}

Result<> Dispatcher::RunCall(const Principal& caller, std::string_view name, const Json& arguments,
                             const Context& context, void* response) const {
  const Route* route = FindRoute(name);
  ActiveCall active_call(access_control_, caller, name, context);
  RequestContext call{
      .caller = caller, .context = active_call.context(), .active_call = &active_call};
  Result<> result = route == nullptr
                        ? MakeError(code::kUsage, "This version of Penstock has no such operation.")
                        : RunAuthorized(*route, call, arguments, response);
  if (!result) {
    if (call.audit.connection.empty()) {
      call.audit.connection = GetConnectionArgument(caller, arguments);
    }
    active_call.CompleteAudit(call.audit, &result.error());
  } else if (route->operation.spec.is_audited) {
    active_call.CompleteAudit(call.audit, nullptr);
  }
  after_call_();
  return result;
}

Result<> Dispatcher::RunAuthorized(const Route& route, RequestContext& call, const Json& arguments,
                                   void* response) const {
  const api::OperationSpec& operation = route.operation.spec;
  TRY(call.active_call->VerifyCaller());
  TRY(PrepareDiskSpace(operation, call.caller.user, access_control_.reserve()));
  Result<> result = RunHandler(route, call, arguments, response);
  // This also runs after a failure, because the handler may have committed a change first.
  if (operation.is_audited && !call.caller.workspace) access_control_.ApplyRevocations();
  if (result) return {};
  return std::unexpected(call.active_call->AddRevocationReason(std::move(result).error()));
}

Result<> Dispatcher::RunHandler(const Route& route, RequestContext& call, const Json& arguments,
                                void* response) {
  const api::OperationInfo& operation = route.operation;
  TRY(CheckRole(operation.spec, call.caller));
  TRY(CheckNoPasswordInNames(arguments));
  try {
    // Restores deleted links in .penstock/. A handler that needs the directory reports the error.
    if (call.caller.workspace && operation.spec.restores_state_links) {
      std::ignore = OpenStateDirectory(*call.caller.workspace);
    }
    const api::TypeInfo& request_type = operation.get_request_type();
    call.audit.detail = GetAuditDetail(request_type, arguments);
    const api::OwnedValue request = operation.create_request();
    TRY(api::DecodeValue(request_type, arguments, request.get(), api::DecodeMode::kRequest));
    return route.handler(call, request.get(), response);
  } catch (const std::bad_alloc&) {
    return MakeError(code::kLimitExceeded, "The broker ran out of memory.");
  } catch (const std::exception& error) {
    LogMessage(Format("{} threw {}", operation.spec.name, typeid(error).name()));
    return MakeError(code::kInternal, Format("Penstock failed unexpectedly: {}", error.what()));
  }
}

void Dispatcher::AuditRejectedCall(const Principal& caller, std::string_view name,
                                   const AuditDetails& audit, const Error& error) const {
  ActiveCall(access_control_, caller, name, {}).CompleteAudit(audit, &error);
}

std::string GetConnectionArgument(const Principal& caller, const Json& arguments) {
  for (const std::string_view key : {"connection_id", "connection_name", "connection", "name"}) {
    if (key == "name" && !caller.workspace) break;
    // A value with other characters may be a connection string that contains a password.
    std::string value = GetString(arguments, key);
    if (!value.empty() && IsAlphanumeric(value, "-_.")) return value;
  }
  return "";
}

}  // namespace penstock
