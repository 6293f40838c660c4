#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/tabular/input.h"

struct zip;
struct zip_file;
struct XML_ParserStruct;

// Reads the workbook container, a ZIP archive of XML parts.
namespace penstock::xlsx {

inline constexpr uint64_t kMaxUncompressedBytes = uint64_t{2} << 30;

// The attributes of an XML element. Lookups ignore namespace prefixes, which vary between writers.
class Attributes {
 public:
  explicit Attributes(const char** pairs) : pairs_(pairs) {}
  // Returns an empty string if the attribute `name` is absent.
  std::string_view operator[](std::string_view name) const;
  bool IsTrue(std::string_view name) const {
    return (*this)[name] == "1" || (*this)[name] == "true";
  }

 private:
  const char** pairs_;
};

class XmlHandler {
 public:
  virtual ~XmlHandler() = default;

  virtual void StartElement(std::string_view element, Attributes attributes) = 0;
  virtual void EndElement(std::string_view /*element*/) {}

  // If not null, character data is appended to this string.
  std::string* text = nullptr;
  // Setting this to an error stops parsing.
  Result<> status;
};

class XmlPart {
 public:
  ~XmlPart();

  // Parses the next chunk of the part, calling the handler. Returns false at the end of the part.
  Result<bool> ParseNextChunk();

 private:
  friend class Package;
  explicit XmlPart(XmlHandler& handler) : handler_(handler) {}

  XmlHandler& handler_;
  std::string display_name_;
  zip_file* file_ = nullptr;
  XML_ParserStruct* parser_ = nullptr;
  uint64_t remaining_bytes_ = 0;
  uint64_t bytes_since_tag_ = 0;
  int depth_ = 0;
  bool is_at_end_ = false;
};

class Package {
 public:
  // Fails if the sizes in the ZIP central directory exceed the decompression limits.
  static Result<Package> Open(const tabular::Input& input);

  const std::string& name() const { return name_; }
  bool HasPart(const std::string& part) const;
  // The package and `handler` must outlive the returned part.
  Result<std::unique_ptr<XmlPart>> OpenPart(const std::string& part, XmlHandler& handler) const;
  Result<> ReadPart(const std::string& part, XmlHandler& handler) const;

  std::unexpected<Error> MakeCorruptionError(std::string_view reason) const;

 private:
  static void DiscardArchive(zip* archive);

  std::string name_;
  Handle<zip, DiscardArchive> archive_;
  std::unordered_map<std::string, uint64_t> index_by_part_;  // Keyed by `NormalizePartName`.
};

}  // namespace penstock::xlsx
