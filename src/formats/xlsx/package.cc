#include "formats/xlsx/package.h"

#include <expat.h>
#include <zip.h>

#include <array>

#include "base/format.h"
#include "base/text.h"

namespace penstock::xlsx {
namespace {

// Typical sheets have a compression ratio of 5 to 30.
constexpr uint64_t kMaxCompressionRatio = 200;
constexpr uint64_t kRatioCheckMinBytes = 64 << 20;
constexpr uint64_t kMaxTextBytes = 16 << 20;
constexpr int kMaxDepth = 100;
constexpr int kChunkBytes = 64 << 10;

std::string_view GetLocalName(const char* name) {
  const char* end = name;
  for (; *end != '\0'; ++end) {
    if (*end == ':') name = end + 1;
  }
  return {name, end};
}

// Part names ignore letter case. Some Windows writers put backslashes in the archive's names.
std::string NormalizePartName(std::string_view name) {
  const std::string normalized = ReplaceAll(ToLower(name), "\\", "/");
  return normalized.substr(normalized.starts_with('/') ? 1 : 0);
}

std::unexpected<Error> MakeCorruptFileError(std::string_view display_name,
                                            std::string_view reason) {
  return MakeError(code::kInvalidInput, Format("{} cannot be read: {}.", display_name, reason),
                   {"Open it in a spreadsheet program, and save it again as .xlsx or CSV."});
}

std::unexpected<Error> MakeNotZipError(const std::string& name, int fd) {
  std::array<char, 4> magic{};
  const ssize_t count = pread(fd, magic.data(), magic.size(), 0);
  if (std::string_view(magic.data(), magic.size()) == "\xD0\xCF\x11\xE0") {
    return MakeError(
        code::kInvalidInput,
        Format("{} is a legacy .xls workbook or is password-protected. Save it as .xlsx "
               "with no password to read it.",
               name),
        {"In Excel or LibreOffice, use Save As; or run: soffice --convert-to xlsx FILE"});
  }
  if (count == 0) return MakeCorruptFileError(name, "it is empty");
  if (magic[0] == 'P' && magic[1] == 'K')
    return MakeCorruptFileError(name, "the ZIP archive is truncated or corrupt");
  return MakeError(code::kInvalidInput, Format("{} is not an .xlsx workbook.", name),
                   {"If it is a text file, use read_csv(). Otherwise save it as .xlsx."});
}

}  // namespace

std::string_view Attributes::operator[](std::string_view name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (GetLocalName(pair[0]) == name && !std::string_view(pair[0]).starts_with("xmlns")) {
      return pair[1];
    }
  }
  return {};
}

XmlPart::~XmlPart() {
  XML_ParserFree(parser_);
  if (file_ != nullptr) zip_fclose(file_);
}

Result<bool> XmlPart::ParseNextChunk() {
  if (is_at_end_) return false;
  const int64_t count = zip_fread(file_, XML_GetBuffer(parser_, kChunkBytes), kChunkBytes);
  if (count < 0) return MakeCorruptFileError(display_name_, zip_file_strerror(file_));
  if (std::cmp_greater(count, remaining_bytes_)) {
    return MakeError(
        code::kLimitExceeded,
        Format("{} decompresses to more than the size declared in the archive.", display_name_));
  }
  remaining_bytes_ -= count;
  bytes_since_tag_ += count;
  is_at_end_ = count == 0;
  const XML_Status parse_status =
      XML_ParseBuffer(parser_, static_cast<int>(count), is_at_end_ ? 1 : 0);
  TRY(Result<>(handler_.status));
  if (parse_status != XML_STATUS_OK)
    return MakeCorruptFileError(display_name_, XML_ErrorString(XML_GetErrorCode(parser_)));
  if (depth_ > kMaxDepth) {
    return MakeError(code::kLimitExceeded,
                     Format("{} nests deeper than {} levels.", display_name_, kMaxDepth));
  }
  if (std::max(bytes_since_tag_, handler_.text == nullptr ? 0 : handler_.text->size()) >
      kMaxTextBytes) {
    return MakeError(code::kLimitExceeded,
                     Format("{} contains a value larger than the limit of {}.", display_name_,
                            FormatByteSize(kMaxTextBytes)));
  }
  return true;
}

void Package::DiscardArchive(zip* archive) { zip_discard(archive); }

Result<Package> Package::Open(const tabular::Input& input) {
  Package package;
  package.name_ = input.name;
  Fd fd = TRY(input.open());
  package.archive_.reset(zip_fdopen(fd.get(), 0, nullptr));
  if (!package.archive_) return MakeNotZipError(input.name, fd.get());
  fd.Release();  // libzip has closed it.

  uint64_t uncompressed_bytes = 0;
  uint64_t compressed_bytes = 0;
  for (int64_t i = 0; i < zip_get_num_entries(package.archive_.get(), 0); ++i) {
    zip_stat_t entry{};
    zip_stat_index(package.archive_.get(), i, 0, &entry);
    if (entry.name != nullptr) package.index_by_part_.emplace(NormalizePartName(entry.name), i);
    uncompressed_bytes += std::min(entry.size, kMaxUncompressedBytes + 1);
    compressed_bytes += std::min(entry.comp_size, kMaxUncompressedBytes);
  }
  if (uncompressed_bytes > std::clamp(compressed_bytes * kMaxCompressionRatio, kRatioCheckMinBytes,
                                      kMaxUncompressedBytes)) {
    return MakeError(
        code::kLimitExceeded,
        Format("{} exceeds the decompression limit for a workbook: at most {}, and above "
               "{} at most {} times the compressed size.",
               input.name, FormatByteSize(kMaxUncompressedBytes),
               FormatByteSize(kRatioCheckMinBytes), kMaxCompressionRatio),
        {"Save the sheet as CSV, which has no size limit."});
  }
  return package;
}

bool Package::HasPart(const std::string& part) const {
  return index_by_part_.contains(NormalizePartName(part));
}

Result<std::unique_ptr<XmlPart>> Package::OpenPart(const std::string& part,
                                                   XmlHandler& handler) const {
  zip_stat_t entry{};
  const auto index = index_by_part_.find(NormalizePartName(part));
  if (index == index_by_part_.end() ||
      zip_stat_index(archive_.get(), index->second, 0, &entry) != 0) {
    return MakeCorruptionError(Format("its part {} is missing", part));
  }
  std::unique_ptr<XmlPart> xml(new XmlPart(handler));
  xml->display_name_ = Format("{} (its part {})", name_, part);
  xml->remaining_bytes_ = entry.size;
  xml->file_ = zip_fopen_index(archive_.get(), entry.index, 0);
  if (xml->file_ == nullptr) return MakeCorruptionError(zip_strerror(archive_.get()));
  xml->parser_ = XML_ParserCreate(nullptr);
  XML_SetUserData(xml->parser_, xml.get());
  XML_SetElementHandler(
      xml->parser_,
      [](void* data, const char* element, const char** attributes) {
        auto& self = *static_cast<XmlPart*>(data);
        ++self.depth_;
        self.bytes_since_tag_ = 0;
        if (self.handler_.status)
          self.handler_.StartElement(GetLocalName(element), Attributes(attributes));
      },
      [](void* data, const char* element) {
        auto& self = *static_cast<XmlPart*>(data);
        --self.depth_;
        if (self.handler_.status) self.handler_.EndElement(GetLocalName(element));
      });
  XML_SetCharacterDataHandler(xml->parser_, [](void* data, const char* characters, int size) {
    std::string* text = static_cast<XmlPart*>(data)->handler_.text;
    if (text != nullptr) text->append(characters, size);
  });
  // The format forbids a DTD, whose entity expansion would bypass the size limits.
  XML_SetStartDoctypeDeclHandler(
      xml->parser_, [](void* data, const char*, const char*, const char*, int) {
        auto& self = *static_cast<XmlPart*>(data);
        self.handler_.status =
            MakeCorruptFileError(self.display_name_, "it has a document type declaration");
        XML_StopParser(self.parser_, XML_FALSE);
      });
  return xml;
}

Result<> Package::ReadPart(const std::string& part, XmlHandler& handler) const {
  const auto xml = TRY(OpenPart(part, handler));
  while (TRY(xml->ParseNextChunk())) {
  }
  return {};
}

std::unexpected<Error> Package::MakeCorruptionError(std::string_view reason) const {
  return MakeCorruptFileError(name_, reason);
}

}  // namespace penstock::xlsx
