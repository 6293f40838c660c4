#pragma once

namespace penstock {

class AuditLog;

// While an instance exists, calls on its thread defer the completion of their audit records to its
// destructor, so that the reply can be sent first. If sending blocks, the periodic
// `AuditLog::Flush` completes them.
class DeferredCompletion {
 public:
  explicit DeferredCompletion(AuditLog& log);
  DeferredCompletion(const DeferredCompletion&) = delete;
  DeferredCompletion& operator=(const DeferredCompletion&) = delete;
  ~DeferredCompletion();

 private:
  AuditLog& log_;
};

}  // namespace penstock
