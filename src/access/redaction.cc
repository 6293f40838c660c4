#include "access/redaction.h"

#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMinUnguessableBytes = 16;

// Returns whether the match of the short `secret` at offset `start` is an echo of the secret rather
// than a coincidence.
bool IsSecretOccurrence(std::string_view text, size_t start, std::string_view secret) {
  const size_t end = start + secret.size();
  const char previous = start == 0 ? ' ' : text[start - 1];
  const char next = end == text.size() ? ' ' : text[end];
  if (IsWordByte(previous) || IsWordByte(next)) return false;
  const auto is_letter_or_space = [](char c) { return IsLetter(c) || c == ' '; };
  const bool is_word_or_number =
      std::ranges::all_of(secret, is_letter_or_space) || std::ranges::none_of(secret, IsLetter);
  const bool is_quoted = previous == next && std::string_view("'\"`").contains(next);
  return !is_word_or_number || is_quoted || previous == '=';
}

void RedactText(std::string& text, std::string_view secret) {
  constexpr std::string_view kReplacement = "[secret]";
  for (size_t start = text.find(secret); start != std::string::npos;) {
    const bool should_replace =
        secret.size() >= kMinUnguessableBytes || IsSecretOccurrence(text, start, secret);
    if (should_replace) text.replace(start, secret.size(), kReplacement);
    start = text.find(secret, start + (should_replace ? kReplacement.size() : 1));
  }
}

void RedactSecret(Error& error, const std::string& secret) {
  for (const std::string& encoded_secret : {secret, PercentEncode(secret)}) {
    RedactText(error.message, encoded_secret);
    RedactText(error.details, encoded_secret);
    for (std::string& action : error.next_actions) RedactText(action, encoded_secret);
  }
}

}  // namespace

Error RedactQueryError(Error error, const StringMap& secrets) {
  for (const auto& [name, secret] : secrets) {
    if (secret.size() >= kMinUnguessableBytes) RedactSecret(error, secret);
  }
  return error;
}

Error RedactLoginError(Error error, const StringMap& secrets, const StringMap& settings) {
  for (const auto& [name, secret] : secrets) {
    const auto contains_secret = [&](const auto& setting) {
      return setting.second.contains(secret);
    };
    if (!secret.empty() && std::ranges::none_of(settings, contains_secret))
      RedactSecret(error, secret);
  }
  return error;
}

}  // namespace penstock
