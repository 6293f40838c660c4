#pragma once

#include <string>
#include <vector>

#include "columnar/column.h"
#include "formats/tabular/cell.h"
#include "formats/tabular/locale_parsing.h"
#include "formats/tabular/options.h"

// Converts cells to the resolved type of their column.
namespace penstock::tabular {

// The number and date format of one column in one file.
struct Notation {
  char decimal_mark = '.';
  DateOrder order = DateOrder::kDayFirst;
  // The mark in values such as "52.520", if only a user-specified type determines its meaning.
  char ambiguous_mark = 0;

  bool operator==(const Notation&) const = default;
};

// The type and notations with which one column's cells are converted.
struct ColumnPlan {
  Type type{TypeId::kText};
  std::vector<Notation> notations;  // Indexed by file. Missing entries have the default.
  bool allows_rounding = false;     // True only for a user-specified type.
  bool keeps_null_text = false;     // In a text column, a field that means NULL keeps its text.
  // Set if the values are ambiguous. The message names the option that resolves the ambiguity.
  std::string ambiguity_error;
  std::string warning;
};

// Sets the type of `plan` to the user-specified `type`.
void ApplyTypeOverride(const Type& type, ColumnPlan& plan);

// Appends `cell` to `column`. Returns false and appends nothing if `plan.type` cannot represent it.
[[nodiscard]] bool AppendCell(const Cell& cell, const ColumnPlan& plan, size_t file_index,
                              const Options& options, Column& column, std::string& scratch);

}  // namespace penstock::tabular
