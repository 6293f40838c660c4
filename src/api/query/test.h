#pragma once

#include "api/connections/test_types.h"
#include "api/operation.h"

namespace penstock::api {

struct TestRequest {
  std::string name;
};
API_SCHEMA(TestRequest, FIELD(name, .option = "NAME", .help = "The connection.", .required = true));

inline constexpr Operation<TestRequest, TestResponse> kTest{{
    .name = "test",
    .command = {.summary = "Check that a connection works, with a read-only probe.",
                .examples = {"connection test shop"}},
}};

}  // namespace penstock::api
