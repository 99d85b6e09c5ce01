// What is known of a model's mistakes. docs/accuracy.md has the methods.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "velours/export.hpp"

namespace velours {

/// Where a true figure lies, with 95% confidence.
struct Interval {
  double low = 0;
  double high = 1;
};

struct Rate {
  double value = 0;
  Interval interval = {};
};

/// How a model does on one class. A rate is absent if there is nothing to divide by.
struct ClassAccuracy {
  struct Rates {
    // Parts of what is labelled as the class.
    std::optional<Rate> recall = {};    ///< Found and rightly named.
    std::optional<Rate> missed = {};    ///< Not found.
    std::optional<Rate> confused = {};  ///< Taken for another class.
    /// The part of what is found as the class that is not of it.
    std::optional<Rate> false_finds = {};
  };

  std::string name;
  std::size_t labelled = 0;
  Rates by_area = {};
  Rates by_count = {};
};

/// How far a lot's shares and intervals include the model's errors.
enum class ModelCheck {
  unchecked,  ///< Not at all.
  measured,   ///< As they were measured earlier, or on other photos.
  audited,    ///< As they were found in photos drawn from this lot.
};

VELOURS_API std::string_view to_string(ModelCheck check);
/// "model never checked", "accuracy measured earlier" or "audited on this lot".
VELOURS_API std::string_view in_words(ModelCheck check);

struct ModelErrors {
  ModelCheck check = ModelCheck::unchecked;
  std::string source = {};                    ///< Such as "evaluation.json" or "the model's card".
  std::size_t labelled_photos = 0;            ///< On which the errors were measured.
  std::size_t mistaken_photos = 0;            ///< Audited ones in which an object was missed, false or misnamed.
  std::size_t skipped_photos = 0;             ///< Drawn for an audit that has begun, but missing from its file.
  std::size_t waiting_photos = 0;             ///< Drawn for an audit that has not begun.
  std::size_t relabelled_photos = 0;          ///< In an audit's file without being drawn, and so corrections.
  std::vector<ClassAccuracy> classes = {};    ///< Slices have none.
  std::vector<std::string> audit_files = {};  ///< Nor these.
  std::string caveat = {};                    ///< A sentence, if the accuracy does not quite fit the pipeline.
  int draws = 0;  ///< How many it took to choose the audited photos. Each further one widens the intervals.
};

/// A step that runs a model.
struct ModelUsed {
  std::string step;
  std::string file;                      ///< Its name, without the folder.
  std::string checksum;                  ///< XXH3-128, as `xxh128sum` prints it. Empty in a build of the engine alone.
  std::optional<double> min_score = {};  ///< A detector's, whether it is the step's or the model's own.
  std::string settings = {};             ///< Such as "min_score 0.5, max_objects 100, precision fp32".
  std::string size = {};                 ///< The step's, as it was written. Empty if it leaves that to the model.
  std::string tiles = {};                ///< Such as "tiles of 640×640", if it searches any.
};

}  // namespace velours
