// Input: one byte for the options, then the XML of a sheet's rows, the shared strings and the
// styles, separated by `~`. The target builds the ZIP archive, because a mutated archive would only
// fail its checksum.

#include "formats/xlsx/archive_writer.h"
#include "formats/xlsx/sheet_reader.h"
#include "tables.h"

namespace penstock::fuzz {

void RunFuzzTarget(FuzzInput input) {
  const tabular::Options options = MakeOptionsFromBits(input.ConsumeByte());
  const auto consume_element = [&](const std::string& element) {
    return "<" + element + ">" + std::string(input.ConsumeUntil('~')) + "</" + element + ">";
  };
  const xlsx::ArchivePart parts[] = {
      {"xl/workbook.xml", R"(<workbook><sheets><sheet name="S" r:id="1"/></sheets></workbook>)"},
      {"xl/_rels/workbook.xml.rels", R"(<Relationship Id="1" Type="worksheet" Target="s.xml"/>)"},
      {"xl/s.xml", "<worksheet>" + consume_element("sheetData") + "</worksheet>"},
      {"xl/sharedStrings.xml", consume_element("sst")},
      {"xl/styles.xml", consume_element("styleSheet")}};
  const Fd file = CreateMemoryFile("").value();
  RequireProperty(xlsx::WriteArchive(parts, file.get(), {}).has_value(), "the parts can be packed");
  lseek(file.get(), 0, SEEK_SET);
  const std::string archive = ReadAll(file.get(), 1 << 20, "the archive").value();
  const std::vector files = {MakeMemoryInput(archive)};
  RequireProperty(xlsx::ListSheets(files).has_value(), "the workbook lists its sheet");
  RequireConsistentPasses(tabular::ReadGrid(files, options, xlsx::OpenSheet, {}));
}

}  // namespace penstock::fuzz
