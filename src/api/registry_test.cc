#include "api/registry.h"

#include <gtest/gtest.h>

#include <set>

#include "api/codec.h"

namespace penstock::api {

// These tests check every declaration for mistakes that compile.
namespace {

// Calls `visit` for each field that `type` contains, at any depth.
void VisitFields(const TypeInfo& type, std::set<const TypeInfo*>& visited_types,
                 const std::function<void(const Field&)>& visit) {
  if (!visited_types.insert(&type).second) return;
  if (type.get_element_type != nullptr) VisitFields(type.get_element_type(), visited_types, visit);
  for (const Field& field : type.fields) {
    visit(field);
    VisitFields(field.get_type(), visited_types, visit);
  }
}

TEST(Declarations, AttributesSuitTheFieldTypes) {
  using enum TypeKind;
  for (const OperationInfo& operation : ListOperations()) {
    const auto check_field = [&](const Field& field) {
      SCOPED_TRACE(testing::Message() << operation.spec.name << ": " << field.name);
      const TypeKind kind = UnwrapOptional(field.get_type()).kind;
      EXPECT_TRUE(kind != kEnum || !field.choices.empty());
      EXPECT_TRUE(!field.flatten || kind == kStruct || kind == kJson);
      EXPECT_TRUE(!field.nullable || field.get_type().kind == kOptional);
      EXPECT_TRUE(!field.is_audit_detail || kind == kString || kind == kEnum);
      EXPECT_TRUE(field.option.empty() || !field.help.empty());
    };
    std::set<const TypeInfo*> visited_types;
    VisitFields(operation.get_request_type(), visited_types, check_field);
    VisitFields(operation.get_response_type(), visited_types, check_field);
  }
}

// Typed callers encode every member, so an invalid default would make their requests fail.
TEST(Declarations, DefaultsSatisfyTheirConstraints) {
  for (const OperationInfo& operation : ListOperations()) {
    const TypeInfo& type = operation.get_request_type();
    Json arguments = EncodeValue(type, operation.create_request().get());
    for (const Field& field : ListLeafFields(type)) {
      Json& argument = arguments[field.name];
      if (!field.required) continue;
      if (argument.is_number()) argument = std::max<int64_t>(field.min, 1);
      if (argument.is_string())
        argument = field.choices.empty() ? "value" : ListChoices(field).front();
    }
    const auto result =
        DecodeValue(type, arguments, operation.create_request().get(), DecodeMode::kRequest);
    EXPECT_TRUE(result) << operation.spec.name << ": " << result.error().message;
  }
}

TEST(Declarations, CommandsHaveAnExampleAndAnOptionForEachRequiredField) {
  for (const OperationInfo& operation : ListOperations()) {
    if (operation.spec.command.summary.empty()) continue;
    EXPECT_NE(operation.spec.command.examples.front(), "") << operation.spec.name;
    for (const Field& field : ListLeafFields(operation.get_request_type())) {
      EXPECT_TRUE(!field.required || !field.option.empty())
          << operation.spec.name << ": " << field.name;
    }
  }
}

TEST(Declarations, ToolsCallAgentOperations) {
  for (const OperationInfo& operation : ListOperations()) {
    const ToolSpec& tool = operation.spec.tool;
    if (tool.name.empty()) continue;
    EXPECT_EQ(operation.spec.role, RequiredRole::kAgent) << tool.name;
    EXPECT_TRUE(tool.redirect.choice.empty() || FindOperation(tool.redirect.operation) != nullptr)
        << tool.name;
  }
}

}  // namespace

}  // namespace penstock::api
