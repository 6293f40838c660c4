#pragma once

#include <deque>
#include <string>
#include <vector>

#include "formats/xlsx/cell_format.h"
#include "formats/xlsx/package.h"

namespace penstock::xlsx {

struct Sheet {
  std::string name;
  std::string part;
  bool is_visible = true;
};

// Concatenates the text runs of an <si> or <is> element, omitting phonetic runs.
class RichText {
 public:
  void StartElement(std::string_view element, XmlHandler& handler, std::string& text);
  void EndElement(std::string_view element, XmlHandler& handler);

 private:
  bool in_phonetic_run_ = false;
};

// The shared string table. Strings are packed into large blocks to minimize per-string overhead.
class SharedStrings {
 public:
  void AddString(std::string_view text);
  size_t size() const { return texts_.size(); }
  size_t GetByteSize() const { return byte_count_; }
  std::string_view operator[](size_t index) const { return texts_[index]; }

 private:
  std::deque<std::string> blocks_;
  std::deque<std::string_view> texts_;
  size_t byte_count_ = 0;
};

// A workbook's metadata: everything except the cells of its sheets.
struct Workbook {
  static Result<Workbook> Open(const tabular::Input& input);
  // Loads `formats` and `strings`, which are needed to read cells but not to list sheets.
  Result<> LoadStylesAndStrings();

  Package package;
  std::vector<Sheet> sheets;  // Excludes chart sheets.
  int epoch = kEpochOf1900;
  bool recalculates_on_load = false;
  std::string styles_part;
  std::string strings_part;
  std::vector<CellFormat> formats;  // Indexed by a cell's style number.
  SharedStrings strings;
};

}  // namespace penstock::xlsx
