#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace penstock {

// Returns the raw 32-byte digest.
std::string ComputeSha256(std::string_view bytes);

// Compares in constant time for inputs of equal length.
bool AreSecretsEqual(std::string_view a, std::string_view b);

std::string EncodeBase64(std::string_view bytes);
std::string EncodeBase64Url(std::string_view bytes);  // Without padding.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace penstock
