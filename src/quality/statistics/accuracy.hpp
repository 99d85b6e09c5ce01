// What a model made of labelled photos: the measurement that travels with it.
#pragma once

#include <filesystem>
#include <map>

#include "base/json.hpp"
#include "base/names.hpp"
#include "quality/statistics/matching.hpp"
#include "velours/error.hpp"
#include "velours/model_errors.hpp"

namespace velours {

/// What was taken for what, in some photos.
struct Confusion {
  struct Cell {
    double area = 0;  ///< In frames.
    double count = 0;
    double overshoot = 0;  ///< What there is of the area because rightly found objects are outlined too large.

    Cell& operator+=(const Cell& other);
  };
  /// The labelled class and the found one. An empty name stands for no object.
  using Pair = std::pair<std::string, std::string>;

  /// Of one photo. `found` goes by falling score. By Extent::box, every object counts as its box.
  static Confusion of(const Instances& found, const Instances& labelled, evaluation::Extent extent);

  Confusion& operator+=(const Confusion& other);
  /// Whether an object was missed, false or misnamed.
  [[nodiscard]] bool has_mistakes() const;

  std::size_t photos = 0;
  std::map<Pair, Cell> cells;
};

struct Accuracy {
  /// `photos` go in the order in which they were taken.
  static Accuracy of(std::span<const Confusion> photos, double sightings_per_object);
  /// From what `json` gave. Throws Error if it is malformed.
  static Accuracy parse(const nlohmann::json& json);

  [[nodiscard]] Json json() const;
  [[nodiscard]] std::size_t photos() const;
  [[nodiscard]] std::vector<ClassAccuracy> by_class() const;
  /// Of all classes, by count. None without labelled objects.
  [[nodiscard]] std::optional<Rate> recall() const;

  /// Stretches of photos, long enough to be independent of each other.
  std::vector<Confusion> blocks;
  double sightings_per_object = 1;
  // What it was measured with, as far as that is known.
  Names models = {};  ///< Their checksums, sorted.
  std::optional<double> min_score = {};
  std::string sizes = {};   ///< As `sizes_of` gives them.
  std::string recipe = {};  ///< A checksum of the per-photo steps, if it is of their final result as it stands.
};

constexpr const char* evaluation_file_name = "evaluation.json";

/// An evaluation is whole, but has no accuracy.
struct NoAccuracy : Error {
  using Error::Error;
};

/// From such a file. Throws Error with the reason alone.
Accuracy read_accuracy(const std::filesystem::path& file);

Json rates_json(const ClassAccuracy& accuracy);

/// Those that the models have, sorted.
Names checksums_of(std::span<const ModelUsed> models);
/// The highest of the detectors'.
std::optional<double> min_score_of(std::span<const ModelUsed> models);

/// Those that steps set for their models, such as "size 640".
std::string sizes_of(std::span<const ModelUsed> models);

/// The pixels of each instance that no other covers. The earlier one lies on top, or else the smaller.
std::vector<Mask> own_pixels(const Instances& instances, bool smaller_on_top);

}  // namespace velours
