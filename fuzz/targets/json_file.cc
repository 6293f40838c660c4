// Input: a byte for the options, then the file.

#include "formats/json/json_reader.h"
#include "tables.h"

namespace penstock::fuzz {

void RunFuzzTarget(FuzzInput input) {
  const tabular::Options options = MakeOptionsFromBits(input.ConsumeByte());
  const std::vector files = {MakeMemoryInput(input.remaining())};
  RequireConsistentPasses(tabular::ReadJson(files, options, {}));
}

}  // namespace penstock::fuzz
