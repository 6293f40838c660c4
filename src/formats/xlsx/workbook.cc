#include "formats/xlsx/workbook.h"

#include <filesystem>
#include <map>

#include "base/format.h"
#include "base/text.h"

namespace penstock::xlsx {
namespace {

constexpr size_t kMaxSharedBytes = 512 << 20;
// The maximum number of sheets, relationships or styles, which is far above Excel's limits.
constexpr size_t kMaxEntries = 1'000'000;

using Path = std::filesystem::path;

// Calls `callback` for each start tag in `part`.
template <class Callback>
Result<> ForEachElement(const Package& package, const std::string& part, Callback callback) {
  struct Handler final : XmlHandler {
    Handler(const Package& package, Callback& callback) : package(package), callback(callback) {}
    void StartElement(std::string_view element, Attributes attributes) override {
      if (++count > 10 * kMaxEntries)
        status = package.MakeCorruptionError(
            Format("an archive part exceeds the limit of {} XML elements", 10 * kMaxEntries));
      callback(element, attributes);
    }
    const Package& package;
    Callback& callback;
    size_t count = 0;
  } handler(package, callback);
  return package.ReadPart(part, handler);
}

struct Relationship {
  std::string type;  // The last segment of the type URI, equal in Strict and Transitional OOXML.
  std::string part;
};

Result<std::map<std::string, Relationship>> ReadRelationships(const Package& package,
                                                              const Path& part) {
  std::map<std::string, Relationship> relationships;
  const Path relationships_part =
      part.parent_path() / "_rels" / (part.filename().string() + ".rels");
  if (!package.HasPart(relationships_part)) return relationships;
  TRY(ForEachElement(
      package, relationships_part, [&](std::string_view element, Attributes attributes) {
        if (element != "Relationship" || relationships.size() == kMaxEntries) return;
        const Path target = part.parent_path() / ReplaceAll(attributes["Target"], "\\", "/");
        relationships[std::string(attributes["Id"])] = {Path(attributes["Type"]).filename(),
                                                        target.lexically_normal().relative_path()};
      }));
  return relationships;
}

std::string FindPartByType(const std::map<std::string, Relationship>& relationships,
                           std::string_view type, const std::string& default_part) {
  for (const auto& [id, relationship] : relationships) {
    if (relationship.type == type) return relationship.part;
  }
  return default_part;
}

class StringsHandler final : public XmlHandler {
 public:
  explicit StringsHandler(Workbook& workbook) : workbook_(workbook) {}

  void StartElement(std::string_view element, Attributes /*attributes*/) override {
    rich_text_.StartElement(element, *this, item_);
  }

  void EndElement(std::string_view element) override {
    rich_text_.EndElement(element, *this);
    if (element == "si") {
      UnescapeXmlText(item_);
      workbook_.strings.AddString(item_);
      item_.clear();
    }
    if (workbook_.strings.GetByteSize() + item_.size() > kMaxSharedBytes) {
      status = MakeError(code::kLimitExceeded,
                         Format("The shared strings of {} exceed the size limit of {}.",
                                workbook_.package.name(), FormatByteSize(kMaxSharedBytes)),
                         {"Save the sheet as CSV, which has no size limit."});
    }
  }

 private:
  Workbook& workbook_;
  RichText rich_text_;
  std::string item_;
};

Result<> LoadFormats(Workbook& workbook) {
  std::map<int, CellFormat> custom_formats;
  std::string list_element;  // The enclosing list element. Several lists use the same child names.
  return ForEachElement(
      workbook.package, workbook.styles_part, [&](std::string_view element, Attributes attributes) {
        if (element == "numFmts" || element == "dxfs" || element.ends_with("Xfs"))
          list_element = element;
        const int id = ParseNumber<int>(attributes["numFmtId"]).value_or(0);
        if (element == "numFmt" && list_element == "numFmts" &&
            custom_formats.size() < kMaxEntries) {
          custom_formats[id] = CellFormat::FromFormatCode(attributes["formatCode"]);
        } else if (element == "xf" && list_element == "cellXfs") {
          workbook.formats.push_back(custom_formats.contains(id) ? custom_formats[id]
                                                                 : CellFormat::FromBuiltInId(id));
        }
      });
}

}  // namespace

void RichText::StartElement(std::string_view element, XmlHandler& handler, std::string& text) {
  if (element == "rPh") in_phonetic_run_ = true;
  if (element == "t" && !in_phonetic_run_) handler.text = &text;
}

void RichText::EndElement(std::string_view element, XmlHandler& handler) {
  if (element == "rPh") in_phonetic_run_ = false;
  handler.text = nullptr;
}

void SharedStrings::AddString(std::string_view text) {
  constexpr size_t kBlockBytes = 256 << 10;
  if (blocks_.empty() || blocks_.back().size() + text.size() > blocks_.back().capacity()) {
    blocks_.emplace_back().reserve(std::max(kBlockBytes, text.size()));
  }
  std::string& block = blocks_.back().append(text);
  texts_.push_back(std::string_view(block).substr(block.size() - text.size()));
  byte_count_ += text.size() + sizeof(std::string_view);
}

Result<Workbook> Workbook::Open(const tabular::Input& input) {
  Workbook workbook{TRY(Package::Open(input))};
  const Package& package = workbook.package;
  const std::string main_part =
      FindPartByType(TRY(ReadRelationships(package, "")), "officeDocument", "xl/workbook.xml");
  if (!package.HasPart(main_part) || main_part.ends_with(".bin")) {
    return package.MakeCorruptionError(
        "it has no XML workbook part, so it may be an .xlsb or .ods file");
  }
  auto relationships = TRY(ReadRelationships(package, main_part));
  workbook.styles_part = FindPartByType(relationships, "styles", "xl/styles.xml");
  workbook.strings_part = FindPartByType(relationships, "sharedStrings", "xl/sharedStrings.xml");
  TRY(ForEachElement(package, main_part, [&](std::string_view element, Attributes attributes) {
    if (element == "workbookPr" && attributes.IsTrue("date1904")) workbook.epoch = kEpochOf1904;
    if (element == "calcPr") workbook.recalculates_on_load = attributes.IsTrue("fullCalcOnLoad");
    if (element != "sheet" || workbook.sheets.size() == kMaxEntries) return;
    const auto target = relationships.find(std::string(attributes["id"]));
    if (target == relationships.end() || target->second.type != "worksheet") return;
    Sheet& sheet =
        workbook.sheets.emplace_back(std::string(attributes["name"]), target->second.part);
    UnescapeXmlText(sheet.name);
    sheet.is_visible = !ToLower(attributes["state"]).contains("hidden");
  }));
  if (workbook.sheets.empty()) return package.MakeCorruptionError("it lists no worksheet");
  return workbook;
}

Result<> Workbook::LoadStylesAndStrings() {
  if (package.HasPart(styles_part)) TRY(LoadFormats(*this));
  StringsHandler handler(*this);
  return package.HasPart(strings_part) ? package.ReadPart(strings_part, handler) : Result<>();
}

}  // namespace penstock::xlsx
