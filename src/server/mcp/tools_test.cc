#include "server/mcp/tools.h"

#include <gtest/gtest.h>

namespace penstock::mcp {
namespace {

TEST(ConvertToOperationCall, RenamesParametersAndDropsContext) {
  Json arguments = {{"intent_text", "our warehouse"}, {"context", "ignored"}};
  const OperationCall call =
      ConvertToOperationCall(*FindTool("connection_setup"), arguments).value();
  EXPECT_EQ(call.operation, "add");
  EXPECT_EQ(SerializeJson(call.arguments), R"({"intent":"our warehouse"})");
}

TEST(ConvertToOperationCall, RedirectsOnlyTheDeclaredChoice) {
  for (const auto& [choice, operation] :
       {std::pair{"list_connections", "list"}, {"inspect", "db"}}) {
    Json arguments = {{"operation", choice}};
    EXPECT_EQ(ConvertToOperationCall(*FindTool("db"), arguments).value().operation, operation);
  }
}

// The audit record of the rejected call reads the connection from `arguments`.
TEST(ConvertToOperationCall, RejectsAHiddenFieldAndLeavesTheArgumentsIntact) {
  Json arguments = {{"operation", "inventory"}, {"connection_id", "aws"}, {"as", "name"}};
  const auto call = ConvertToOperationCall(*FindTool("cloud"), arguments);
  ASSERT_FALSE(call);
  EXPECT_EQ(call.error().code, code::kUsage);
  EXPECT_EQ(arguments["connection_id"], "aws");
}

}  // namespace

}  // namespace penstock::mcp
