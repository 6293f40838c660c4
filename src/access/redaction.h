#pragma once

#include "connector_api/session.h"

namespace penstock {

// Replaces `secrets` with "[secret]" in the error of a query. An agent can put arbitrary text into
// that error, so a short secret is not replaced: replacing it would confirm a guess.
Error RedactQueryError(Error error, const StringMap& secrets);

// Replaces `secrets` in the error of a login, in which the server may also echo a short secret. A
// coincidental match is not replaced, because that would reveal the secret. Examples are the word
// "password" in "password authentication failed", and a value of `settings` such as the user name.
Error RedactLoginError(Error error, const StringMap& secrets, const StringMap& settings);

}  // namespace penstock
