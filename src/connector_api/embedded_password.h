#pragma once

#include <string_view>

// Detects a connection string's password in text that is about to be stored or displayed.
namespace penstock {

// Returns the index of the first key such as `password=`, `Pwd =` or `AccountKey=` in `text`, or
// npos if there is none.
size_t FindPasswordParameter(std::string_view text);

// Returns true if `text` contains a password key, or user information with a password:
// `scheme://user:password@`, `redis://password@` or `user:password@tcp(`.
bool ContainsPassword(std::string_view text);

}  // namespace penstock
