#include "api/diagnostics/audit.h"
#include "api/diagnostics/doctor.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::diagnostics {
namespace {

std::string RenderAudit(const api::AuditResponse& response) {
  if (response.records.empty()) return "No records match.";
  return FormatTable(api::Encode(response.records),
                     {"at", "user", "door", "workspace", "operation", "connection", "outcome",
                      "duration_ms", "detail"});
}

// Prints the checks for both success and failure. Avoids `FormatTable`, which would truncate fixes.
Result<int> RunDoctor(Invocation& invocation) {
  const Json envelope = TRY(
      ParseJson(TRY(invocation.client.CallOperationRaw(api::kDoctor.spec.name, Json::object()))));
  if (invocation.is_json_output) return PrintEnvelope(envelope, true);
  const auto response = TRY(api::Decode<api::DoctorResponse>(envelope, api::DecodeMode::kResponse));
  std::string text;
  for (const api::HealthCheckInfo& check : response.checks) {
    text +=
        Format("{:8} {}: {}\n", check.status, check.check, EscapeControlCharacters(check.message));
    if (!check.fix.empty())
      text += Format("{:8} fix: {}\n", "", EscapeControlCharacters(check.fix));
  }
  TRY(WriteAll(STDOUT_FILENO, text));
  return GetBool(envelope, "success") ? 0 : PrintEnvelope(envelope, false);
}

}  // namespace

std::vector<Command> Declare() {
  Command doctor = DeriveCommand(api::kDoctor);
  doctor.run = RunDoctor;
  return {doctor, DeriveCommand(api::kAudit, RenderAudit)};
}

}  // namespace penstock::commands::diagnostics
