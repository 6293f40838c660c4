#include "api/type_info.h"

#include "base/text.h"

namespace penstock::api {

const TypeInfo& UnwrapOptional(const TypeInfo& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a `TypeInfo` is a static constant.
  return type.kind == TypeKind::kOptional ? type.get_element_type() : type;
}

std::vector<Field> ListLeafFields(const TypeInfo& type) {
  std::vector<Field> leaves;
  for (const Field& field : type.fields) {
    if (!field.flatten) {
      leaves.push_back(field);
      continue;
    }
    for (Field& leaf : ListLeafFields(UnwrapOptional(field.get_type()))) {
      leaf.hide_from_tool |= field.hide_from_tool;
      leaves.push_back(leaf);
    }
  }
  return leaves;
}

std::vector<std::string> ListChoices(const FieldSpec& field) {
  return SplitString(field.choices, '|');
}

}  // namespace penstock::api
