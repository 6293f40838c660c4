#pragma once

#include <string_view>

#include "base/files.h"

// Loads the shared libraries that the CMake function `penstock_module` builds, on first use.
namespace penstock {

fs::path GetModulePath(std::string_view module_name);

// Returns the address of `symbol`. The module is never unloaded, because its dependencies keep
// threads and global state.
Result<void*> LoadModuleSymbol(std::string_view module_name, const char* symbol);

}  // namespace penstock
