// The worker process that parses YAML. Only the broker starts it.

#include "driver_host/worker.h"
#include "formats/yaml/parser.h"

int main(int argc, char** argv) {
  using namespace penstock;
  driver_host::RunWorker({argv, argv + argc}, {}, [](const Json& text, BatchSink&) -> Result<Json> {
    // Returns text, because the envelope would add a nesting level to a document at the depth
    // limit.
    return SerializeJson(TRY(yaml::ParseDocument(text.get_ref<const std::string&>())));
  });
}
