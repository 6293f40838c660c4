#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::xlsx {

// A number format for identifiers, which adds leading zeros or separators that the stored value
// lacks: "00000-0000", "\"ID-\"0000", "[<=9999999]###-####;(###) ###-####".
class CodeFormat {
 public:
  // Returns nullopt if every section of `code` formats a quantity.
  static std::optional<CodeFormat> Parse(std::string_view code);

  // Returns the text that a spreadsheet displays for `number`, which has no exponent. Returns
  // nullopt if formatting would round `number`, or if the matching section formats a quantity.
  std::optional<std::string> FormatNumber(std::string_view number) const;

 private:
  struct Section {
    std::string comparison;  // "<", "<=", "=", "<>", ">=" or ">"; empty for no condition.
    double operand = 0;
    // The literal before each digit placeholder of the integer part, followed by the trailing
    // literal.
    std::vector<std::string> literals{""};
    size_t min_integer_length = 0;
    size_t min_fraction_length = 0;
    size_t max_fraction_length = 0;
    bool is_code = false;

    bool MatchesCondition(double value) const;
  };

  // Removes the section, and the ";" after it, from `code`.
  static Section ParseSection(std::string_view& code);

  std::vector<Section> sections_;
};

}  // namespace penstock::xlsx
