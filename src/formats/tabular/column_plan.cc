#include "formats/tabular/column_plan.h"

#include "base/text.h"
#include "columnar/convert.h"
#include "columnar/number.h"

namespace penstock::tabular {
namespace {

std::optional<ParsedDateTime> ParseDateTimeCell(std::string_view text, DateOrder order,
                                                const Options& options) {
  return ParseLocalizedDateTime(text, options.time_formats).or_else([&] {
    return ParseLocalizedDateTime(text, order);
  });
}

// Rounds half away from zero, as a cast does.
bool AppendRoundedNumber(std::string_view normalized, Column& column) {
  const Type& type = column.type();
  if (type.id == TypeId::kDouble) return column.AppendIfPresent(ParseNumber<double>(normalized));
  if (type.id == TypeId::kFloat) return column.AppendIfPresent(ParseNumber<float>(normalized));
  const auto number = DecimalLiteral::Parse(normalized);
  if (!number || number->GetScale() > kMaxDecimalDigits) return false;
  auto value = number->ToUnscaled(kMaxDecimalDigits, static_cast<int>(number->GetScale()));
  if (!value || number->GetScale() <= type.scale) return false;
  for (int64_t scale = number->GetScale(); scale > type.scale + 1; --scale) *value /= 10;
  std::string rounded;
  AppendScaledDecimal((*value + (number->is_negative ? -5 : 5)) / 10, type.scale, rounded);
  return AppendParsed(column, rounded);
}

bool AppendNumber(std::string_view text, CellKind kind, const ColumnPlan& plan, char decimal_mark,
                  Column& column, std::string& scratch) {
  if (plan.type.id == TypeId::kInt64 && column.AppendIfPresent(ParseNumber(text))) return true;
  if (plan.type.id == TypeId::kDecimal && decimal_mark == '.' && AppendParsed(column, text)) {
    return true;
  }
  if (kind != CellKind::kNumber) {
    if (const auto number = ParseLocalizedNumber(text, decimal_mark, scratch))
      text = number->normalized;
  }
  // Inference has verified that a double represents each value.
  if (plan.type.id == TypeId::kDouble) return column.AppendIfPresent(ParseNumber<double>(text));
  return AppendParsed(column, text) || (plan.allows_rounding && AppendRoundedNumber(text, column));
}

bool AppendDateTime(const std::optional<ParsedDateTime>& date_time, const ColumnPlan& plan,
                    Column& column) {
  if (!date_time) return false;
  if (plan.type.id == TypeId::kDate) {
    return (!date_time->has_time || plan.allows_rounding) &&
           column.AppendIfPresent(std::optional(date_time->days));
  }
  return column.AppendIfPresent(plan.type.id == TypeId::kTimestampNs ? date_time->ToNanos()
                                                                     : date_time->ToMicros());
}

}  // namespace

void ApplyTypeOverride(const Type& type, ColumnPlan& plan) {
  plan.type = type;
  plan.allows_rounding = true;
  plan.warning.clear();
  if (type.id == TypeId::kText) plan.ambiguity_error.clear();
  const bool has_fraction =
      type.scale > 0 || type.id == TypeId::kDouble || type.id == TypeId::kFloat;
  for (Notation& notation : plan.notations) {
    if (has_fraction && notation.ambiguous_mark != 0)
      notation.decimal_mark = notation.ambiguous_mark;
  }
}

bool AppendCell(const Cell& cell, const ColumnPlan& plan, size_t file_index, const Options& options,
                Column& column, std::string& scratch) {
  const TypeId id = plan.type.id;
  if (id == TypeId::kText && (cell.kind != CellKind::kEmpty || plan.keeps_null_text)) {
    column.AppendBytes(cell.text);
    return true;
  }
  const std::string_view text = TrimWhitespace(cell.text);
  if (cell.kind == CellKind::kEmpty || text.empty()) {
    column.AppendNull();
    return true;
  }
  const Notation notation =
      file_index < plan.notations.size() ? plan.notations[file_index] : Notation();
  if (id >= TypeId::kInt8 && id <= TypeId::kDecimal) {
    return AppendNumber(text, cell.kind, plan, notation.decimal_mark, column, scratch);
  }
  if (id == TypeId::kTime) return column.AppendIfPresent(ParseLocalizedTime(text));
  if (id >= TypeId::kDate && id <= TypeId::kTimestampTz) {
    return AppendDateTime(ParseDateTimeCell(text, notation.order, options), plan, column);
  }
  if (const auto micros = id == TypeId::kInterval ? ParseLocalizedTime(text) : std::nullopt) {
    column.Append(Interval{.micros = *micros});
    return true;
  }
  return AppendParsed(column, text);
}

}  // namespace penstock::tabular
