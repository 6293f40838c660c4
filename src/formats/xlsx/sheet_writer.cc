#include "formats/xlsx/sheet_writer.h"

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/json_encoder.h"
#include "columnar/number.h"
#include "formats/xlsx/archive_writer.h"
#include "formats/xlsx/cell_format.h"
#include "formats/xlsx/package.h"

namespace penstock::xlsx {
namespace {

constexpr size_t kMaxCellCharacters = 32'767;
constexpr size_t kMaxSheetNameBytes = 31;
constexpr int kMaxSignificantDigits = 15;

// Each value is an index into <cellXfs> in `kStyles`.
enum Style { kDefaultStyle, kHeader, kQuotePrefix, kDate, kTime, kTimestamp, kUtcTimestamp };

constexpr std::string_view kProlog = R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";
constexpr std::string_view kSchemas = "http://schemas.openxmlformats.org";

constexpr std::string_view kStyles =
    R"(<numFmts count="3"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>)"
    R"(<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/>)"
    R"(<numFmt numFmtId="166" formatCode="yyyy\-mm\-dd\ hh:mm:ss&quot; UTC&quot;"/></numFmts>)"
    R"(<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>)"
    R"(<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>)"
    R"(<fills count="2"><fill><patternFill patternType="none"/></fill>)"
    R"(<fill><patternFill patternType="gray125"/></fill></fills>)"
    R"(<borders count="1"><border/></borders>)"
    R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>)"
    R"(<cellXfs count="7"><xf numFmtId="0"/><xf fontId="1" applyFont="1" quotePrefix="1"/>)"
    R"(<xf quotePrefix="1"/><xf numFmtId="164" applyNumberFormat="1"/>)"
    R"(<xf numFmtId="21" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/>)"
    R"(<xf numFmtId="166" applyNumberFormat="1"/></cellXfs>)"
    R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>)";

void AppendEscaped(std::string_view text, std::string& out) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const char c = text[offset];
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : "&quot;";
    } else if ((static_cast<unsigned char>(c) < 0x20 && c != '\n' && c != '\t') ||
               (c == '_' && text.substr(offset + 1).starts_with('x'))) {
      out += "_x00" + ToUpper(EncodeHex({&c, 1})) + "_";
    } else if (c == '\xEF' &&
               (text.substr(offset, 3) == "\uFFFE" || text.substr(offset, 3) == "\uFFFF")) {
      out += text[offset + 2] == '\xBE' ? "_xFFFE_" : "_xFFFF_";
      offset += 2;
    } else {
      out += c;
    }
  }
}

// Returns the length of the UTF-8 `text` in UTF-16 code units.
size_t CountUtf16Units(std::string_view text) {
  size_t count = 0;
  for (const unsigned char c : text) count += c >= 0xF0 ? 2 : (c & 0xC0) != 0x80 ? 1 : 0;
  return count;
}

Style GetCellStyle(TypeId id) {
  switch (id) {
    case TypeId::kDate:
      return kDate;
    case TypeId::kTime:
      return kTime;
    case TypeId::kTimestamp:
    case TypeId::kTimestampNs:
      return kTimestamp;
    case TypeId::kTimestampTz:
      return kUtcTimestamp;
    default:
      return kDefaultStyle;
  }
}

// Returns nullopt for a value outside March 1900 to 9999, where spreadsheet programs agree on date
// serials, or with sub-millisecond precision.
std::optional<double> ConvertToDateSerial(const Column& column, size_t row) {
  const TypeId id = column.type().id;
  const int64_t ticks_per_milli = id == TypeId::kTimestampNs ? 1'000'000 : 1000;
  const int64_t ticks = id == TypeId::kDate ? 0 : column.Get<int64_t>(row);
  if (ticks % ticks_per_milli != 0) return std::nullopt;
  const int64_t millis = ticks / ticks_per_milli;
  const double days = id == TypeId::kDate ? column.Get<int32_t>(row)
                                          : static_cast<double>(millis) / (kSecondsPerDay * 1000);
  if (id == TypeId::kTime) return days < 1 ? std::optional(days) : std::nullopt;
  const double serial = days + kEpochOf1900;
  return serial >= 61 && serial < kMaxDateSerial ? std::optional(serial) : std::nullopt;
}

bool IsLosslessAsNumber(TypeId id, std::string_view text) {
  const auto number = DecimalLiteral::Parse(text);
  if (!number || id == TypeId::kDouble || id == TypeId::kFloat) return number.has_value();
  return number->CountSignificantDigits() <= kMaxSignificantDigits &&
         number->CountIntegerDigits() <= kMaxSignificantDigits;
}

std::string BuildRelationshipsXml(
    std::initializer_list<std::pair<std::string_view, std::string_view>> relationships) {
  std::string xml =
      Format(R"({}<Relationships xmlns="{}/package/2006/relationships">)", kProlog, kSchemas);
  for (const auto& [type, target] : relationships) {
    xml += Format(
        R"(<Relationship Id="{0}" Type="{1}/officeDocument/2006/relationships/{0}" Target="{2}"/>)",
        type, kSchemas, target);
  }
  return xml + "</Relationships>";
}

std::vector<ArchivePart> BuildStaticParts(std::string_view sheet_name) {
  std::string sanitized_name(TruncateUtf8(sheet_name, kMaxSheetNameBytes));
  std::ranges::replace_if(
      sanitized_name, [](char c) { return std::string_view("\\/?*[]:'").contains(c); }, '_');
  std::string name;
  AppendEscaped(sanitized_name, name);
  return {
      {"[Content_Types].xml",
       Format(
           R"({0}<Types xmlns="{1}/package/2006/content-types">)"
           R"(<Default Extension="rels" ContentType="{2}package.relationships+xml"/>)"
           R"(<Default Extension="xml" ContentType="application/xml"/>)"
           R"(<Override PartName="/xl/workbook.xml" ContentType="{2}{3}sheet.main+xml"/>)"
           R"(<Override PartName="/xl/styles.xml" ContentType="{2}{3}styles+xml"/>)"
           R"(<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{2}{3}worksheet+xml"/>)"
           "</Types>",
           kProlog, kSchemas, "application/vnd.openxmlformats-", "officedocument.spreadsheetml.")},
      {"_rels/.rels", BuildRelationshipsXml({{"officeDocument", "xl/workbook.xml"}})},
      {"xl/workbook.xml",
       Format(
           R"({0}<workbook xmlns="{1}/spreadsheetml/2006/main" )"
           R"(xmlns:r="{1}/officeDocument/2006/relationships"><bookViews><workbookView/></bookViews>)"
           R"(<sheets><sheet name="{2}" sheetId="1" r:id="worksheet"/></sheets></workbook>)",
           kProlog, kSchemas, name)},
      {"xl/_rels/workbook.xml.rels",
       BuildRelationshipsXml({{"worksheet", "worksheets/sheet1.xml"}, {"styles", "styles.xml"}})},
      {"xl/styles.xml",
       Format(R"({}<styleSheet xmlns="{}/spreadsheetml/2006/main">{}</styleSheet>)", kProlog,
              kSchemas, kStyles)}};
}

std::unexpected<Error> MakeLimitError(const std::string& message) {
  return MakeError(code::kLimitExceeded, message,
                   {"Export to .csv or .parquet, which have no such limit, or export a summary."});
}

}  // namespace

std::unexpected<Error> MakeRowLimitError() {
  return MakeLimitError(
      "The row count exceeds the Excel limit of 1,048,576 rows per sheet, including the header.");
}

Result<> SheetWriter::WriteHeader(const Batch& batch) {
  if (batch.fields.size() > kMaxColumns)
    return MakeLimitError(
        Format("The column count {} exceeds the Excel limit of 16,384 columns per sheet.",
               batch.fields.size()));
  xml_ = Format(R"({}<worksheet xmlns="{}/spreadsheetml/2006/main"><sheetViews>)"
                R"(<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" )"
                R"(activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>)",
                kProlog, kSchemas);
  for (const Field& field : batch.fields) {
    // A date shows as #### in a column that is too narrow.
    size_t width =
        std::max<size_t>(field.name.size(), GetCellStyle(field.column.type().id) > kTime ? 23 : 10);
    for (size_t row = 0; row < std::min<size_t>(batch.row_count(), 100); ++row) {
      text_.clear();
      AppendCellText(field.column, row, text_);
      width = std::max(width, text_.size());
    }
    column_letters_.push_back(FormatColumnLetters(column_letters_.size()));
    xml_ += Format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)",
                   column_letters_.size(), std::min<size_t>(width + 2, 60));
  }
  xml_ += R"(</cols><sheetData><row r="1">)";
  row_count_ = 1;
  for (size_t i = 0; i < column_letters_.size(); ++i) {
    xml_ += Format(R"(<c r="{}1")", column_letters_[i]);
    TRY(AppendText(batch.fields[i].name, kHeader));
  }
  xml_ += "</row>";
  return {};
}

// `AppendText` and `AppendCell` continue an open <c> tag, after its `r` attribute.
Result<> SheetWriter::AppendText(std::string_view text, int style) {
  if (text.size() > kMaxCellCharacters && CountUtf16Units(text) > kMaxCellCharacters) {
    return MakeLimitError(
        Format("A value in row {} exceeds the Excel limit of 32,767 characters per cell.",
               row_count_ - 1));
  }
  // The `quotePrefix` style keeps the value as text even after a user edits the cell.
  if (style == kDefaultStyle && !text.empty() && std::string_view("=+-@").contains(text[0]))
    style = kQuotePrefix;
  if (style != kDefaultStyle) xml_.append(" s=\"").append(std::to_string(style)) += '"';
  xml_ += TrimWhitespace(text).size() == text.size()
              ? R"( t="inlineStr"><is><t>)"
              : R"( t="inlineStr"><is><t xml:space="preserve">)";
  AppendEscaped(text, xml_);
  xml_ += "</t></is></c>";
  return {};
}

Result<> SheetWriter::AppendCell(const Field& field, size_t row) {
  const Column& column = field.column;
  const TypeId id = column.type().id;
  if (id == TypeId::kBoolean) {
    xml_ += column.Get<bool>(row) ? R"( t="b"><v>1</v></c>)" : R"( t="b"><v>0</v></c>)";
    return {};
  }
  const Style style = GetCellStyle(id);
  if (const auto serial =
          style == kDefaultStyle ? std::nullopt : ConvertToDateSerial(column, row)) {
    xml_.append(" s=\"").append(std::to_string(style)).append("\"><v>");
    AppendShortestFloat(*serial, xml_);
    xml_ += "</v></c>";
    return {};
  }
  text_.clear();
  AppendCellText(column, row, text_);
  const bool is_number = id >= TypeId::kInt8 && id <= TypeId::kDecimal;
  if (is_number && IsLosslessAsNumber(id, text_)) {
    xml_.append("><v>").append(text_).append("</v></c>");
    return {};
  }
  if (is_number || style != kDefaultStyle) columns_with_text_.insert(field.name);
  return AppendText(text_, kDefaultStyle);
}

Result<> SheetWriter::Write(Batch& batch) {
  if (row_count_ == 0) TRY(WriteHeader(batch));
  for (size_t row = 0; row < batch.row_count(); ++row) {
    if (++row_count_ > kMaxRows) return MakeRowLimitError();
    const std::string number = std::to_string(row_count_);
    xml_.append("<row r=\"").append(number).append("\">");
    for (size_t i = 0; i < column_letters_.size(); ++i) {
      if (batch.fields[i].column.IsNull(row)) continue;
      xml_.append("<c r=\"").append(column_letters_[i]).append(number) += '"';
      TRY(AppendCell(batch.fields[i], row));
    }
    xml_ += "</row>";
  }
  batch.Clear();
  return Flush();
}

Result<> SheetWriter::Flush() {
  byte_count_ += xml_.size();
  if (byte_count_ > kMaxUncompressedBytes) {
    return MakeLimitError(Format("The uncompressed sheet exceeds the size limit of {}.",
                                 FormatByteSize(kMaxUncompressedBytes)));
  }
  TRY(WriteAll(scratch_fd_, xml_));
  xml_.clear();
  return {};
}

Result<std::vector<std::string>> SheetWriter::Finish(std::string_view sheet_name, int fd,
                                                     const Context& context) {
  xml_ += "</sheetData></worksheet>";
  TRY(Flush());
  std::vector<ArchivePart> parts = BuildStaticParts(sheet_name);
  parts.push_back({.name = "xl/worksheets/sheet1.xml", .fd = scratch_fd_});
  TRY(WriteArchive(parts, fd, context));
  std::vector<std::string> warnings;
  for (const std::string& name : columns_with_text_) {
    warnings.push_back(Format(
        "Column \"{}\" has values that a spreadsheet would change, which are written as text.",
        name));
  }
  return warnings;
}

}  // namespace penstock::xlsx
