#include "base/json.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

void ExpectMatchesLibrary(const std::string& text) {
  std::string actual;
  AppendJsonString(actual, text);
  ASSERT_EQ(actual, Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

TEST(AppendJsonString, EscapesEveryByteAsTheLibraryDoes) {
  for (int byte = 0; byte < 256; ++byte) ExpectMatchesLibrary({'a', static_cast<char>(byte), 'z'});
}

TEST(AppendJsonString, ReplacesBrokenUtf8AsTheLibraryDoes) {
  const std::string boundary_bytes =
      "\"\x80\x8F\x90\x9F\xA0\xBF\xC1\xC2\xDF\xE0\xE1\xED\xF0\xF1\xF4\xF5";
  for (const char a : boundary_bytes) {
    for (const char b : boundary_bytes) {
      for (const char c : boundary_bytes) {
        for (const char* suffix : {"", "\x80", "\xBF!"})
          ExpectMatchesLibrary(std::string{a, b, c} + suffix);
      }
    }
  }
}

TEST(AppendJsonString, DoesNotSplitUtf8SequencesInLongText) {
  for (size_t prefix_length = 1018; prefix_length < 1028; ++prefix_length) {
    ExpectMatchesLibrary(std::string(prefix_length, '\x01') + "\U0001F600é\n" +
                         std::string(3000, '"'));
  }
}

}  // namespace
}  // namespace penstock
