#include "services/lineage/query_file.h"

#include "base/format.h"
#include "base/text.h"
#include "columnar/convert.h"

namespace penstock {

bool IsQueryFile(const fs::path& path) {
  const std::string extension = ToLower(path.extension().native());
  return extension == ".sql" || extension == ".json" || extension == ".yaml" || extension == ".yml";
}

Result<std::string> ReadQueryFile(const ConfinedDirectory& workspace, const fs::path& path) {
  constexpr size_t kMaxQueryBytes = 4 << 20;
  std::string text = TRY(workspace.ReadContents(path, kMaxQueryBytes));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!IsUtf8(text) || text.contains('\0')) {
    return MakeError(code::kInvalidInput, Format("{} is not UTF-8 text.", path.string()),
                     {"Save it as UTF-8."});
  }
  return text;
}

}  // namespace penstock
