#include "base/module.h"

#include <dlfcn.h>

#include "base/data_directory.h"
#include "base/format.h"

namespace penstock {

fs::path GetModulePath(std::string_view module_name) {
  return GetInstallDirectory() / Format("libexec/penstock/modules/{}.so", module_name);
}

Result<void*> LoadModuleSymbol(std::string_view module_name, const char* symbol) {
  void* library = dlopen(GetModulePath(module_name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* address = library ? dlsym(library, symbol) : nullptr;
  if (address) return address;
  return MakeError(code::kInternal, Format("Cannot load the {} module: {}", module_name, dlerror()),
                   {"Install Penstock again."});
}

}  // namespace penstock
