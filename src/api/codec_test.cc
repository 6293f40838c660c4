#include "api/codec.h"

#include <gtest/gtest.h>

#include "api/typescript.h"

namespace penstock::api {
namespace {

using namespace std::chrono_literals;

enum class Mode { kList, kRead };

struct Paging {
  int64_t limit = 200;
};
API_SCHEMA(Paging, FIELD(limit, .min = 1, .max = 500));

struct Secret {
  std::optional<std::string> value;
};
API_SCHEMA(Secret, FIELD(value));

struct SampleRequest {
  std::string name;
  Mode mode = Mode::kList;
  Paging paging;
  Duration timeout = 30s;
  std::optional<bool> enabled;
  std::vector<std::string> tags;
  Map<std::optional<Secret>> secrets;
  Json params;
};
API_SCHEMA(SampleRequest, FIELD(name, .help = "The name.", .required = true),
           FIELD(mode, .choices = "list|read"), FIELD(paging, .flatten = true),
           FIELD(timeout, .max = 60), FIELD(enabled), FIELD(tags), FIELD(secrets), FIELD(params));

struct Reuse {
  double age_seconds = 0;
};
API_SCHEMA(Reuse, FIELD(age_seconds));

struct Node {
  std::string default_value;
  std::optional<int> exit_code;
  std::optional<size_t> size;
  std::optional<Reuse> reuse;
  Json extra;
  std::vector<Node> inputs;
  bool is_stale = false;
};
API_SCHEMA(Node, FIELD(default_value, .name = "default"), FIELD(exit_code, .nullable = true),
           FIELD(size), FIELD(reuse, .flatten = true), FIELD(extra, .flatten = true),
           FIELD(inputs, .omit_empty = true), FIELD(is_stale, .omit_empty = true));

Result<SampleRequest> DecodeRequest(std::string_view text) {
  return Decode<SampleRequest>(ParseJson(text, LongNumberMode::kKeepRaw).value());
}

TEST(Codec, AbsentAndNullArgumentsKeepTheirDefaults) {
  const SampleRequest request =
      DecodeRequest(R"({"name":"a","limit":null,"enabled":null,"unknown":1})").value();
  EXPECT_EQ(request.paging.limit, 200);
  EXPECT_EQ(request.timeout, 30s);
  EXPECT_EQ(request.enabled, std::nullopt);
}

TEST(Codec, RequestRoundTripsWithExactJsonValues) {
  const SampleRequest request =
      DecodeRequest(R"({"name":"a","mode":"read","limit":10.00,"timeout":0.50,"enabled":false,
                        "tags":["x"],"secrets":{"a":null,"b":{"value":"v"}},"params":[1.10]})")
          .value();
  EXPECT_EQ(request.mode, Mode::kRead);
  EXPECT_EQ(request.timeout, 500ms);
  EXPECT_EQ(Serialize(request),
            R"({"name":"a","mode":"read","limit":10,"timeout":0.5,"enabled":false,"tags":["x"],)"
            R"("secrets":{"a":null,"b":{"value":"v"}},"params":[1.10]})");
}

TEST(Codec, InvalidArgumentIsAUsageErrorThatQuotesNoSecret) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {R"(null)", "`name` is required."},
      {R"({"name":""})", "`name` is required."},
      {R"({"name":7})", "`name` must be a string, not a number."},
      {R"({"name":"a","secrets":{"a":123456}})", "`secrets[]` must be an object, not a number."},
      {R"({"name":"a","secrets":{"a":{"value":1234.50}}})",
       "`value` must be a string, not a number."},
      {R"({"name":"a","mode":"hunter2"})", "`mode` must be one of: list, read."},
      {R"({"name":"a","limit":501})", "`limit` must be an integer from 1 to 500, not 501."},
      {R"({"name":"a","limit":1.5})", "`limit` must be an integer from 1 to 500, not 1.5."},
      {R"({"name":"a","limit":"hunter2"})",
       "`limit` must be an integer from 1 to 500, not a string."},
      {R"({"name":"a","timeout":0})",
       "`timeout` must be a number of seconds above 0 and at most 60, not 0."},
      {R"({"name":"a","enabled":1})", "`enabled` must be true or false, not 1."},
      {R"({"name":"a","tags":{}})", "`tags` must be an array, not an object."},
      {R"({"name":"a","tags":[null]})", "`tags[]` must be a string, not null."},
      {R"({"name":"a","secrets":{"a":"hunter2"}})", "`secrets[]` must be an object, not a string."},
  };
  for (const auto& [arguments, message] : kCases) {
    const auto request = DecodeRequest(arguments);
    ASSERT_FALSE(request) << arguments;
    EXPECT_EQ(request.error().code, code::kUsage);
    EXPECT_EQ(request.error().message, message);
  }
}

TEST(Codec, ResponseDistinguishesAbsentFromNull) {
  const Node node{.exit_code = 0,
                  .size = 0,
                  .reuse = Reuse{1.5},
                  .extra = {{"region", "eu"}},
                  .inputs = {Node()},
                  .is_stale = true};
  EXPECT_EQ(Serialize(node),
            R"({"default":"","exit_code":0,"size":0,"age_seconds":1.5,"region":"eu",)"
            R"("inputs":[{"default":"","exit_code":null}],"is_stale":true})");

  const Node decoded = Decode<Node>(Encode(node), DecodeMode::kResponse).value();
  EXPECT_EQ(decoded.reuse.value().age_seconds, 1.5);
  EXPECT_FALSE(decoded.inputs.at(0).reuse);
}

constexpr OperationInfo kSample =
    MakeOperationInfo(Operation<SampleRequest, Node>{{.name = "a.b", .tool = {.name = "tool"}}});

TEST(Registry, DetectsDuplicateOperationAndToolNames) {
  const auto conflicts_with_sample = [](const OperationSpec& spec) {
    return HasDuplicateNames(std::array{kSample, OperationInfo{spec}});
  };
  EXPECT_TRUE(conflicts_with_sample({.name = "a.b"}));
  EXPECT_TRUE(conflicts_with_sample({.name = "c", .tool = {.name = "tool"}}));
  EXPECT_FALSE(conflicts_with_sample({.name = "c"}));
}

TEST(TypeScript, DescribesRequestsAndResponses) {
  EXPECT_EQ(GenerateTypeScript(std::array{kSample}),
            R"(// Generated from the declarations in src/api. Do not edit.

export type Node = {
  default: string;
  exit_code: number | null;
  size?: number;
  age_seconds?: number;
  inputs?: Array<Node>;
  is_stale?: boolean;
};

export type SampleRequest = {
  /** The name. */
  name: string;
  mode?: "list" | "read" | null;
  limit?: number | null;
  timeout?: number | null;
  enabled?: boolean | null;
  tags?: Array<string> | null;
  secrets?: Record<string, SecretInput | null> | null;
  params?: unknown;
};

export type SecretInput = {
  value?: string | null;
};

export type Operations = {
  "a.b": { request: SampleRequest; response: Node };
};
)");
}

}  // namespace
}  // namespace penstock::api
