#include "formats/tabular/column_inference.h"

#include "base/format.h"

namespace penstock::tabular {

// The interpretation of one column in one file. Each string follows the column name in a message.
struct ColumnInference::Interpretation {
  Notation notation;
  std::string ambiguity_error;  // The column cannot be read without an option.
  std::string text_reason;      // The column is kept as text.
  std::string warning;          // The column is typed, using one of two valid interpretations.

  void InterpretDates(const ColumnEvidence& evidence, const FileContext& file);
  void InterpretNumbers(const ColumnEvidence& evidence, const FileContext& file);
  void ChooseDecimalMark(const ColumnEvidence& evidence, const FileContext& file);
};

namespace {

constexpr std::string_view kDateOptions = "dateformat = '%d/%m/%Y' or dateformat = '%m/%d/%Y'";
constexpr std::string_view kMarkOptions = "decimal_separator = ',' or decimal_separator = '.'";
constexpr int64_t kGroupLength = 3;

bool IsDateOrderAmbiguous(const ColumnEvidence& evidence) {
  return (evidence.candidate_types & kAnyDate) == kAnyOrder &&
         !evidence.first_ambiguous.text.empty();
}

bool IsDecimalMarkAmbiguous(const ColumnEvidence& evidence) {
  return (evidence.candidate_types & kAnyNumber) == kAnyNumber &&
         !evidence.first_ambiguous.text.empty();
}

bool HasDateOrder(const InferredLocale& locale) { return locale.day_first || locale.month_first; }
bool HasDecimalMark(const InferredLocale& locale) {
  return locale.uses_decimal_point || locale.uses_decimal_comma;
}

std::string DescribeExample(const Example& example, const FileContext& file) {
  return example.FormatWithLocation(file.line_label, file.name);
}

void SetIfEmpty(std::string& target, const std::string& text) {
  if (target.empty()) target = text;
}

}  // namespace

void ColumnInference::Interpretation::InterpretDates(const ColumnEvidence& evidence,
                                                     const FileContext& file) {
  bool month_first = (evidence.candidate_types & kDayFirst) == 0;
  if (IsDateOrderAmbiguous(evidence)) {
    month_first = file.locale.month_first;
    if (file.locale.day_first == file.locale.month_first) {
      ambiguity_error =
          Format("contains {}, which may begin with the day or the month. Specify the order: {}.",
                 DescribeExample(evidence.first_ambiguous, file), kDateOptions);
    }
  }
  notation.order = month_first ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
}

// Resolves values such as "1,234" and "52.520", whose column does not determine the decimal mark.
void ColumnInference::Interpretation::ChooseDecimalMark(const ColumnEvidence& evidence,
                                                        const FileContext& file) {
  const InferredLocale& locale = file.locale;
  const std::string value = DescribeExample(evidence.first_ambiguous, file);
  if (locale.uses_decimal_point == locale.uses_decimal_comma) {
    const bool is_thousands =
        (locale.is_comma_delimited || locale.quotes_single_column) && !locale.has_comma_fractions;
    if (evidence.has_comma ? !is_thousands
                           : locale.is_semicolon_delimited || locale.uses_decimal_comma) {
      ambiguity_error = Format(
          "contains {}, whose separator may be a decimal or a thousands separator. Specify the "
          "decimal separator: {}.",
          value, kMarkOptions);
    }
    return;
  }
  notation.decimal_mark = locale.uses_decimal_comma ? ',' : '.';
  // Another column's decimal mark does not prove that this column's other mark groups thousands:
  // coordinates may use a point in a file whose prices use a comma. A value such as "812" is weak
  // evidence that it does.
  const char mark = evidence.has_comma ? ',' : '.';
  const bool has_short_integers =
      evidence.max_integer_length > 0 && evidence.max_integer_length <= kGroupLength;
  if (mark == notation.decimal_mark || (mark == ',' && !locale.is_semicolon_delimited)) return;
  notation.ambiguous_mark = mark;
  const std::string hint = Format(
      "If '{}' is a thousands separator, set decimal_separator = '{}'. If it is a decimal "
      "separator, "
      "give the column the type 'DECIMAL(19,3)' in the option types.",
      mark, notation.decimal_mark);
  if (has_short_integers) {
    warning =
        Format("contains {}, which is read as an integer but may be a fraction. {}", value, hint);
  } else {
    text_reason =
        Format("is kept as text, since {} may be an integer or a fraction. {}", value, hint);
  }
}

void ColumnInference::Interpretation::InterpretNumbers(const ColumnEvidence& evidence,
                                                       const FileContext& file) {
  const InferredLocale& locale = file.locale;
  notation.decimal_mark = (evidence.candidate_types & kPointNumber) == 0 ? ',' : '.';
  if (IsDecimalMarkAmbiguous(evidence)) ChooseDecimalMark(evidence, file);
  if (!ambiguity_error.empty() || notation.ambiguous_mark != 0) return;

  const bool uses_comma = notation.decimal_mark == ',';
  const NumberStats& number_stats = evidence.number_stats[uses_comma ? 1 : 0];
  // In a comma-delimited file, "4,5" may be a list, and the point in "1.234" does not group digits.
  if ((uses_comma && locale.is_comma_delimited) ||
      (number_stats.has_point_or_space_groups && !number_stats.has_mark &&
       !locale.uses_decimal_comma)) {
    text_reason = Format(
        "is kept as text. If values such as {} are numbers with a decimal comma, set "
        "decimal_separator = ','.",
        DescribeExample(evidence.first_value, file));
    return;
  }
  if (number_stats.has_mark ||
      !(number_stats.has_comma_groups || number_stats.has_point_or_space_groups))
    return;
  const std::string value = DescribeExample(evidence.first_grouped, file);
  const bool has_long_list = evidence.max_item_count > 2 && !evidence.has_zero_padded_group;
  const bool is_list = has_long_list && evidence.all_groups_are_items;
  if (is_list || evidence.all_groups_are_ipv4) {
    text_reason = Format(
        "is kept as text, since {} may be {} or an integer with thousands separators. To "
        "read integers, set thousands = '{}'.",
        value, is_list ? "a list" : "an IPv4 address", uses_comma ? '.' : ',');
  } else if (number_stats.has_comma_groups &&
             (!locale.uses_decimal_point || evidence.all_groups_are_items || has_long_list)) {
    warning = Format(
        "contains {}, which is read as an integer with ',' as its thousands separator. Set "
        "thousands = ',' to confirm that{}. If it is a list, give the column the type 'VARCHAR' in "
        "the option types.",
        value,
        IsDecimalMarkAmbiguous(evidence) ? ", or decimal_separator = ',' for a fraction" : "");
  }
}

ColumnInference::Interpretation ColumnInference::InterpretEvidence(const ColumnEvidence& evidence,
                                                                   const FileContext& file) const {
  Interpretation interpretation;
  if ((evidence.candidate_types & kAnyDate) != 0) interpretation.InterpretDates(evidence, file);
  if (options_->decimal_mark != 0) {
    interpretation.notation.decimal_mark = options_->decimal_mark;
  } else if ((evidence.candidate_types & kAnyNumber) != 0) {
    interpretation.InterpretNumbers(evidence, file);
  }
  return interpretation;
}

void ColumnInference::UpdateLocale(InferredLocale& locale) const {
  const ColumnEvidence& evidence = profile_.evidence();
  if (evidence.empty()) return;
  const unsigned number_types = evidence.candidate_types & kAnyNumber;
  const bool has_comma_fractions =
      number_types == kCommaNumber && evidence.number_stats[1].has_mark;
  locale.uses_decimal_point |= number_types == kPointNumber && evidence.number_stats[0].has_mark;
  locale.uses_decimal_comma |= has_comma_fractions && !locale.is_comma_delimited;
  locale.has_comma_fractions |= has_comma_fractions;
  locale.day_first |= (evidence.candidate_types & kAnyOrder) == kDayFirst;
  locale.month_first |= (evidence.candidate_types & kAnyOrder) == kMonthFirst;
}

void ColumnInference::MergeInterpretation(const Interpretation& interpretation,
                                          const ColumnEvidence& evidence, size_t file_index) {
  if (interpretation.notation != Notation()) {
    notations_.resize(std::max(notations_.size(), file_index + 1));
    notations_[file_index] = interpretation.notation;
  }
  const bool uses_comma = interpretation.notation.decimal_mark == ',';
  const NumberStats& number_stats = evidence.number_stats[uses_comma ? 1 : 0];
  number_stats_.Merge(number_stats);
  may_hold_codes_ |= number_stats.HasIrregularScale();
  // A spreadsheet stores "4,50" as text only because its locale has another decimal mark.
  has_native_number_ |= evidence.has_native_number || uses_comma;
  SetIfEmpty(ambiguity_error_, interpretation.ambiguity_error);
  SetIfEmpty(text_reason_, interpretation.text_reason);
  SetIfEmpty(warning_, interpretation.warning);
}

void ColumnInference::EndFile(const FileContext& file) {
  column_locale_.is_comma_delimited = file.locale.is_comma_delimited;
  UpdateLocale(column_locale_);
  ColumnEvidence evidence = profile_.ExtractEvidence();
  // Files may differ in their date order and decimal mark, and still share a type.
  unsigned candidate_types = evidence.candidate_types;
  for (const unsigned kind : {kAnyDate, kAnyNumber})
    candidate_types |= (candidate_types & kind) != 0 ? kind : 0;
  candidate_types_ &= candidate_types;
  if (evidence.empty()) return;

  if (first_value_.empty()) first_value_ = DescribeExample(evidence.first_value, file);
  const Example& mismatch = candidate_types == 0 ? evidence.first_mismatch : evidence.first_value;
  if (candidate_types_ == 0 && first_mismatch_.empty() && !mismatch.text.empty())
    first_mismatch_ = DescribeExample(mismatch, file);
  SetIfEmpty(unit_, evidence.unit);
  typed_count_ += evidence.typed_count;
  word_count_ += evidence.word_count;
  has_code_ |= evidence.has_code;
  has_number_ |= evidence.has_number;
  if ((IsDateOrderAmbiguous(evidence) && !HasDateOrder(file.locale)) ||
      (IsDecimalMarkAmbiguous(evidence) && !HasDecimalMark(file.locale) &&
       !file.locale.is_comma_delimited)) {
    deferred_files_.emplace_back(file, std::move(evidence));
  } else {
    MergeInterpretation(InterpretEvidence(evidence, file), evidence, file.index);
  }
}

// Prefers the conventions of the same column in other files to those of other columns.
void ColumnInference::MergeDeferredFile(DeferredFile& deferred_file,
                                        const InferredLocale& combined_locale) {
  auto& [file, evidence] = deferred_file;
  const Interpretation file_only_interpretation = InterpretEvidence(evidence, file);
  const InferredLocale& date_locale =
      HasDateOrder(column_locale_) ? column_locale_ : combined_locale;
  const InferredLocale& number_locale =
      HasDecimalMark(column_locale_) ? column_locale_ : combined_locale;
  file.locale.day_first = date_locale.day_first;
  file.locale.month_first = date_locale.month_first;
  file.locale.uses_decimal_point = number_locale.uses_decimal_point;
  file.locale.uses_decimal_comma = number_locale.uses_decimal_comma;
  Interpretation inferred = InterpretEvidence(evidence, file);
  if (inferred.warning.empty() && (!file_only_interpretation.ambiguity_error.empty() ||
                                   file_only_interpretation.notation != inferred.notation)) {
    const bool is_date = IsDateOrderAmbiguous(evidence);
    const bool is_day_first = inferred.notation.order == DateOrder::kDayFirst;
    inferred.warning = Format(
        "contains {}, which is ambiguous in that file. It is read with {}, as in the other files. "
        "To choose for every file, set {}.",
        DescribeExample(evidence.first_ambiguous, file),
        is_date ? Format("the {} first", is_day_first ? "day" : "month")
                : Format("'{}' as the decimal separator", inferred.notation.decimal_mark),
        is_date ? kDateOptions : kMarkOptions);
  }
  MergeInterpretation(inferred, evidence, file.index);
}

void ColumnInference::ResolveType(ColumnPlan& plan) const {
  if ((candidate_types_ & (kAnyDate | kAnyNumber)) != 0 &&
      !(ambiguity_error_.empty() && text_reason_.empty())) {
    plan.ambiguity_error = ambiguity_error_;
    if (ambiguity_error_.empty()) plan.warning = text_reason_;
  } else if ((candidate_types_ & kAnyDate) != 0) {
    plan.type = {profile_.date_time_range().InferType().value_or(TypeId::kText)};
    plan.warning = plan.type.id != TypeId::kText
                       ? warning_
                       : "contains timestamps that have no common type, as when only some have a "
                         "time zone, so it is kept as text.";
  } else if ((candidate_types_ & kAnyNumber) != 0) {
    // In a column with no finite number, "Nan" and "Inf" are words.
    if (!has_number_) return;
    if (options_->decimal_mark == 0 && !has_native_number_) {
      plan.warning = Format(
          "contains numbers that are stored as text, such as {}, and is kept as text. To read them "
          "as "
          "numbers, set decimal_separator = '.'.",
          first_value_);
      return;
    }
    plan.type = number_stats_.ResolveType();
    plan.warning =
        plan.type.id != TypeId::kText
            ? warning_
            : "contains numbers that no numeric type represents exactly, so it is kept as text.";
  } else if ((candidate_types_ & kShortYearDate) != 0) {
    plan.warning = Format(
        "is kept as text, since dates such as {} have an ambiguous field order or century. Set "
        "dateformat, as in dateformat = '%d/%m/%y'.",
        first_value_);
  } else if (candidate_types_ == kQuantity) {
    plan.warning = Format(
        "is kept as text, since its numbers have the unit {}. To compute with them, remove the "
        "unit with replace() and cast.",
        QuoteForMessage(unit_));
  } else if (candidate_types_ != 0) {
    plan.type = {candidate_types_ == kBooleanValue      ? TypeId::kBoolean
                 : (candidate_types_ & kTimeOfDay) != 0 ? TypeId::kTime
                                                        : TypeId::kInterval};
  } else if (!has_code_ && typed_count_ >= word_count_ && !first_mismatch_.empty()) {
    plan.warning = Format(
        "is kept as text, since {} does not match the type of its other values. If it denotes a "
        "missing value, add it to the option nullstr.",
        first_mismatch_);
  }
}

ColumnPlan ColumnInference::FinalizePlan(std::string_view name,
                                         const InferredLocale& combined_locale) {
  for (DeferredFile& deferred_file : std::exchange(deferred_files_, {})) {
    MergeDeferredFile(deferred_file, combined_locale);
  }
  ColumnPlan plan{.notations = notations_};
  if (!empty() && !options_->all_text) ResolveType(plan);
  may_hold_codes_ &= plan.type.id == TypeId::kDecimal;
  for (std::string* message : {&plan.ambiguity_error, &plan.warning}) {
    if (!message->empty()) *message = Format("Column {} {}", QuoteForMessage(name), *message);
  }
  return plan;
}

}  // namespace penstock::tabular
