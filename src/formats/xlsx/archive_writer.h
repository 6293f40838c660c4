#pragma once

#include <span>
#include <string>

#include "base/context.h"

namespace penstock::xlsx {

struct ArchivePart {
  std::string name;
  std::string bytes;
  int fd = -1;  // If not -1, the content is read from this descriptor instead of `bytes`.
};

// Writes a ZIP archive into the empty file `fd`.
Result<> WriteArchive(std::span<const ArchivePart> parts, int fd, const Context& context);

}  // namespace penstock::xlsx
