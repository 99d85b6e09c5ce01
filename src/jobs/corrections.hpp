#pragma once

#include "jobs/review_file.hpp"
#include "velours/instances.hpp"
#include "velours/pipeline.hpp"

namespace velours::job {

/// The per-photo output behind a step's instances, through any steps in sequence.
std::optional<Source> instances_behind(const Pipeline& pipeline, const CheckedStep& step);

/// The objects that people see and correct: those that the first composition counts, or else the last step's. A run
/// leaves this in the record, for the commands that have no pipeline.
struct ReviewedObjects {
  static constexpr const char* note_key = "reviewed objects";

  /// None if no per-photo step gives instances.
  static std::optional<ReviewedObjects> of(const Pipeline& pipeline);
  /// None for an empty note.
  static std::optional<ReviewedObjects> parse(const std::string& note);
  [[nodiscard]] std::string note() const;

  /// The first step that counts them. Empty if none does.
  [[nodiscard]] std::string composition() const { return compositions.empty() ? "" : compositions.front(); }
  /// What an object may be renamed to: the classes, and `rest`.
  [[nodiscard]] Names choices() const;
  /// Throws Error if the results lack them.
  [[nodiscard]] const Instances& in(const Results& results) const;

  /// Makes the correction in each of the results that has these objects. False if its class is no longer a choice.
  bool correct(Results& results, const ReviewFile::StoredCorrection& stored) const;

  Source source;
  /// Each output that has instances or crops of the same objects, with its classes.
  std::map<Source, Names> outputs = {};
  Names compositions = {};   ///< The steps that count these objects. The note keeps only the first.
  std::string rest = {};     ///< The first one's.
  Names sorting_steps = {};  ///< Whose crops people may move.
};

}  // namespace velours::job
