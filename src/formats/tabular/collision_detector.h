#pragma once

#include <string>
#include <unordered_map>

#include "formats/tabular/column_inference.h"

namespace penstock::tabular {

// Detects two literals of one number that differ in trailing zeros, such as the codes "250.1" and
// "250.10". A numeric type would merge them into one value.
class CollisionDetector {
 public:
  // Later values are compared with the first `max_value_count` distinct ones.
  explicit CollisionDetector(size_t max_value_count) : max_value_count_(max_value_count) {}

  // On a collision, sets the type of `plan` to text with a warning, and returns true. If one
  // literal has no fraction, as with "250" and "250.0", it only sets the warning.
  bool ObserveCell(const Cell& cell, int64_t line, const FileContext& file,
                   std::string_view column_name, ColumnPlan& plan);

 private:
  size_t max_value_count_;
  std::unordered_map<std::string, std::string> literal_by_value_;  // Keys have no trailing zeros.
};

}  // namespace penstock::tabular
