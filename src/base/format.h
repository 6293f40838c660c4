#pragma once

#include <format>
#include <string>
#include <string_view>

namespace penstock {

std::string FormatArguments(std::string_view pattern, std::format_args arguments);

// Equivalent to `std::format`, but the formatters are instantiated once, in format.cc.
template <class... Values>
std::string Format(std::format_string<const Values&...> pattern, const Values&... values) {
  return FormatArguments(pattern.get(), std::make_format_args(values...));
}

}  // namespace penstock
