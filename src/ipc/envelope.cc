#include "ipc/envelope.h"

#include "base/json.h"

namespace penstock {

Json BuildEnvelope(std::string_view operation, Result<Json> outcome) {
  Json envelope = MakeObjectWithCapacity(2 + (outcome ? outcome->size() : 3));
  envelope["success"] = outcome.has_value();
  envelope["operation"] = operation;
  if (!outcome) {
    const Error& error = outcome.error();
    envelope["error"] = error.code;
    envelope["message"] = error.message;
    envelope["next_actions"] = error.next_actions;
    outcome = ParseJson(error.details).value_or(Json());
  }
  if (outcome->is_object()) {
    for (auto& [key, value] : outcome->get_ref<Json::object_t&>()) envelope[key] = std::move(value);
  }
  return envelope;
}

Result<Json> UnwrapEnvelope(Json envelope) {
  if (GetBool(envelope, "success")) return envelope;
  Error error{.code = GetString(envelope, "error"),
              .message = GetString(envelope, "message"),
              .next_actions = GetStrings(envelope, "next_actions")};
  if (!envelope.is_object())
    return MakeError(code::kInternal, "Invalid reply: the envelope is not a JSON object.");
  for (const char* key : {"success", "operation", "error", "message", "next_actions"}) {
    envelope.erase(key);
  }
  if (!envelope.empty()) error.details = SerializeJson(envelope);
  return std::unexpected(std::move(error));
}

}  // namespace penstock
