#include "services/query/yaml.h"

#include "driver_host/worker_process.h"

namespace penstock {
namespace {

constexpr std::chrono::seconds kParseTimeout(60);

}  // namespace

Result<Json> ParseYaml(const std::string& text, const Context& context) {
  auto worker = TRY(driver_host::WorkerProcess::Start({.program = "yaml_worker",
                                                       .label = "The YAML parser",
                                                       .limits = driver_host::GetWorkerLimits()}));
  const Json document = TRY(worker.Call(text, nullptr, context.WithTimeout(kParseTimeout)));
  if (!document.is_string()) return driver_host::MakeMalformedReplyError();
  return ParseJson(document.get_ref<const std::string&>(), LongNumberMode::kKeepRaw);
}

}  // namespace penstock
