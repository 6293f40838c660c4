#pragma once

namespace penstock::connectors::sqlite {

// The `sqlite3_set_authorizer` callback, which is the second layer of the read-only guard.
// `denied_action` points to a std::string that receives a description of the denied action.
int AuthorizeAction(void* denied_action, int action, const char* first_argument,
                    const char* second_argument, const char* schema, const char* trigger_or_view);

}  // namespace penstock::connectors::sqlite
