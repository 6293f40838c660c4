#include "formats/parquet/leaf_reader.h"

#include "base/module.h"

namespace penstock::parquet_files {

Result<std::unique_ptr<LeafReader>> OpenLeafReader(Fd file, const std::string& path,
                                                   size_t leaf_index) {
  static const Result<void*> kEntry = LoadModuleSymbol("parquet", "PenstockOpenLeafReader");
  if (!kEntry) return std::unexpected(kEntry.error());
  Result<std::unique_ptr<LeafReader>> reader;
  reinterpret_cast<decltype(&PenstockOpenLeafReader)>(*kEntry)(file, path, leaf_index, reader);
  return reader;
}

}  // namespace penstock::parquet_files
