#include "cli/derived_command.h"

#include <gtest/gtest.h>

#include "cli/help.h"
#include "cli/options.h"

namespace penstock {
namespace {

struct SampleRequest {
  std::string connection;
  std::vector<std::string> tags;
  std::optional<bool> network;
  bool force = false;
  api::Duration timeout = std::chrono::seconds(30);
  std::string internal;
};
API_SCHEMA(SampleRequest, FIELD(connection, .option = "NAME", .required = true),
           FIELD(tags, .option = "--tag T"), FIELD(network, .option = "--network on|off"),
           FIELD(force, .option = "-f,--force"), FIELD(timeout, .option = "--timeout S"),
           FIELD(internal));

Command DeriveSampleCommand() {
  return DeriveCommand(api::MakeOperationInfo(
      api::Operation<SampleRequest, api::MessageResponse>{{.name = "sample.edit",
                                                           .role = api::RequiredRole::kMember,
                                                           .command = {.summary = "Edit."}}}));
}

TEST(DeriveCommand, TakesTheProgramAndTheNameFromTheOperation) {
  EXPECT_EQ(FormatSynopsis(DeriveSampleCommand()), "penstock sample edit NAME [options]");
}

TEST(DeriveCommand, ParsesOptionsIntoRequestFields) {
  const auto arguments =
      ParseOptions(DeriveSampleCommand(),
                   {"shop", "--tag", "a", "--tag=b", "--network", "off", "-f", "--timeout", "0.5"});
  EXPECT_EQ(SerializeJson(arguments.value()),
            R"({"tags":["a","b"],"network":false,"force":true,"timeout":0.5,"connection":"shop"})");
}

TEST(DeriveCommand, RejectsInvalidOptions) {
  const auto get_message = [](std::vector<std::string> tokens) {
    const auto arguments = ParseOptions(DeriveSampleCommand(), std::move(tokens));
    return arguments ? "" : arguments.error().message;
  };
  EXPECT_EQ(get_message({}), "NAME is required.");
  EXPECT_EQ(get_message({"shop", "--network", "yes"}), "--network takes on or off.");
  EXPECT_TRUE(get_message({"shop", "--internal", "x"}).contains("--internal"));
}

TEST(RenderFields, PrintsTheMessageOrElseEveryField) {
  EXPECT_EQ(RenderFields({{"success", true}, {"message", "Done."}, {"count", 2}}), "Done.\n");
  EXPECT_EQ(
      RenderFields({{"success", true}, {"operation", "a"}, {"count", 2}, {"warnings", {"x"}}}),
      "count  2\n");
}

}  // namespace

}  // namespace penstock
