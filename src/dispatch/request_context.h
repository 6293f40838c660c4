#pragma once

#include "access/audit_details.h"
#include "access/principal.h"
#include "base/context.h"

namespace penstock {

class ActiveCall;

// The state of one call, which the dispatcher passes to the handler.
struct RequestContext {
  const Principal& caller;
  Context context;     // Cancelled when the client disconnects or loses its authorization.
  AuditDetails audit;  // The dispatcher writes these to the audit record when the call ends.
  ActiveCall* active_call = nullptr;  // Null only in an internal call that uses no connection.

  // Valid only in an operation whose role is kAgent.
  const Workspace& workspace() const { return *caller.workspace; }
};

// Returns the absolute form of the workspace-relative path `relative`, in the caller's file system.
std::string GetPathForCaller(const Principal& caller, const fs::path& relative);

}  // namespace penstock
