// Prints the console's TypeScript types. Only the build runs this program.

#include "api/typescript.h"
#include "base/files.h"

int main() {
  using namespace penstock;
  return WriteAll(STDOUT_FILENO, api::GenerateTypeScript(api::ListOperations())) ? 0 : 1;
}
