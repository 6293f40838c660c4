#pragma once

#include <string>
#include <vector>

#include "formats/tabular/column_plan.h"
#include "formats/tabular/column_profile.h"

// Infers each file's notation for a column from that file's values, and one type that represents
// the values of all files.
namespace penstock::tabular {

// The conventions observed in a file's unambiguous columns, which resolve its ambiguous columns.
struct InferredLocale {
  bool is_comma_delimited = false;
  bool is_semicolon_delimited = false;
  bool quotes_single_column = false;  // Implies that the writer's delimiter is a comma.
  bool uses_decimal_point = false;
  bool uses_decimal_comma = false;
  bool has_comma_fractions =
      false;  // Such as "4,5", which may be a list in a comma-delimited file.
  bool day_first = false;
  bool month_first = false;
};

struct FileContext {
  size_t index = 0;
  std::string name;
  std::string_view line_label = "line";  // The word for a line number in messages: "line" or "row".
  InferredLocale locale;
};

class ColumnInference {
 public:
  // `options` must outlive this object.
  explicit ColumnInference(const Options& options) : options_(&options), profile_(options) {}

  // The profile that collects the current file's values.
  ColumnProfile& profile() { return profile_; }
  // Adds the current file's conventions to `locale`, whose `is_comma_delimited` must be that
  // file's.
  void UpdateLocale(InferredLocale& locale) const;
  // Ends the current file. `file.locale` must include the conventions of all its columns.
  void EndFile(const FileContext& file);

  // Returns whether the files passed to `EndFile` had no values.
  bool empty() const { return typed_count_ + word_count_ == 0; }
  // Whether the numbers could be codes such as "250.1" and "250.10". See `CollisionDetector`.
  bool may_hold_codes() const { return may_hold_codes_; }

  // `combined_locale` has the conventions of all files. It applies to a file that has no evidence.
  ColumnPlan FinalizePlan(std::string_view name, const InferredLocale& combined_locale);

 private:
  struct DeferredFile {
    FileContext file;
    ColumnEvidence evidence;
  };
  struct Interpretation;

  void MergeInterpretation(const Interpretation& interpretation, const ColumnEvidence& evidence,
                           size_t file_index);
  Interpretation InterpretEvidence(const ColumnEvidence& evidence, const FileContext& file) const;
  void MergeDeferredFile(DeferredFile& deferred_file, const InferredLocale& combined_locale);
  void ResolveType(ColumnPlan& plan) const;

  const Options* options_;
  ColumnProfile profile_;
  std::vector<DeferredFile> deferred_files_;
  InferredLocale column_locale_;  // The conventions observed in this column in any file.

  unsigned candidate_types_ = kAnyType;  // The `CandidateType` bits that every file allows.
  int64_t typed_count_ = 0;
  int64_t word_count_ = 0;
  bool has_code_ = false;
  bool has_number_ = false;
  bool has_native_number_ = false;
  bool may_hold_codes_ = false;
  NumberStats number_stats_;
  std::vector<Notation> notations_;
  std::string unit_;
  // Each field below keeps its first occurrence, formatted as a message fragment.
  std::string first_value_;
  std::string first_mismatch_;
  std::string ambiguity_error_;
  std::string text_reason_;
  std::string warning_;
};

}  // namespace penstock::tabular
