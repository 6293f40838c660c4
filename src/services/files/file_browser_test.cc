#include "services/files/file_browser.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

DirectoryEntry MakeEntry(std::string name, mode_t mode) {
  DirectoryEntry entry{.name = std::move(name)};
  entry.status.st_mode = mode;
  return entry;
}

std::vector<std::string> ListNames(const api::DirectoryResponse& page) {
  std::vector<std::string> names;
  for (const api::FileEntry& entry : page.entries) names.push_back(entry.name);
  return names;
}

TEST(BuildDirectoryPage, SortsDirectoriesFirstAndDotfilesLast) {
  const auto page = BuildDirectoryPage(
      {MakeEntry(".git", S_IFDIR), MakeEntry("a.csv", S_IFREG), MakeEntry("data", S_IFDIR)}, {});
  EXPECT_EQ(ListNames(page), (std::vector<std::string>{"data", "a.csv", ".git"}));
}

TEST(BuildDirectoryPage, FiltersBeforeItPaginates) {
  std::vector<DirectoryEntry> entries = {MakeEntry("other", S_IFREG)};
  for (int index = 0; index < 102; ++index)
    entries.push_back(MakeEntry("Sales" + std::to_string(index), S_IFREG));
  const auto page = BuildDirectoryPage(entries, {.filter = "SALES", .offset = 100});
  EXPECT_EQ(page.total, 102);
  EXPECT_EQ(ListNames(page), (std::vector<std::string>{"Sales100", "Sales101"}));
}

}  // namespace

}  // namespace penstock
