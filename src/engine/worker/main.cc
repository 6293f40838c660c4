// The entry point of `penstock-engine MEMORY_BYTES HOST_WORKSPACE`. Only the broker starts it, in a
// sandbox.

#include <fcntl.h>

#include "base/files.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/process_layout.h"
#include "engine/worker/server.h"
#include "ipc/envelope.h"

int main(int argc, char** argv) {
  using namespace penstock;
  if (argc != 3) return 2;
  engine::Channel control{Fd(engine::kControlDescriptor)};
  // The broker reads the engine's memory usage from this descriptor, because it lacks the engine's
  // pid.
  const auto statm = OpenFile("/proc/self/statm", O_RDONLY);
  if (!statm || !engine::SendSocket(control.fd(), *statm)) return 1;
  engine::EngineState engine_state{.host_workspace = argv[2]};
  const Result<Json> handshake =
      engine::InitializeDatabase(engine_state, argv[1]).transform([] { return Json::object(); });
  if (!control.Send(BuildEnvelope("engine", handshake)) || !handshake) return 1;
  engine::ServeRequests(engine_state);
  // Closing the database checkpoints it, which shortens the next startup.
  return 0;
}
