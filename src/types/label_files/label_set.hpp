#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "base/names.hpp"
#include "types/label_files/annotation.hpp"
#include "velours/error.hpp"
#include "velours/find_photos.hpp"
#include "velours/photo.hpp"

namespace velours::labels {

/// One photo's labels.
class LabelledPhoto {
 public:
  LabelledPhoto(std::size_t place, std::optional<Size> size) : index(place), size_(size) {}

  /// For a photo of this upright size. `orientation` is asked only if the labels may be from before the photo's EXIF
  /// turn. Throws Error if they are for another size.
  [[nodiscard]] Instances instances(Size upright, const std::function<int()>& orientation) const;
  [[nodiscard]] Instances instances(const Photo& photo) const;
  /// Without their shapes where those are already among the instances.
  [[nodiscard]] const std::vector<Annotation>& annotations() const { return annotations_; }
  [[nodiscard]] bool is_box_only(std::size_t annotation) const { return box_only_[annotation]; }
  /// None if the file does not say.
  [[nodiscard]] const std::optional<Size>& size() const { return size_; }

  std::size_t index;  ///< Among its set's photos.
  std::string path;   ///< As the file spells it.
  std::string id;

 private:
  friend class LabelSet;

  std::optional<Size> size_;
  std::vector<Annotation> annotations_;
  std::vector<bool> box_only_;
  std::vector<Instance> instances_;  // made at once if the size is known, so that mistakes show early
};

/// A data set's labels by photo, whatever files they came from.
class LabelSet {
 public:
  /// How many times its size a file takes in memory to read.
  static constexpr int loading_factor = 5;

  /// The set does not list a photo.
  class Unlisted : public Error {
   public:
    using Error::Error;
  };

  /// Messages name `source`, and relative paths of photos start beside it.
  explicit LabelSet(std::filesystem::path source) : source_(std::move(source)) {}
  LabelSet(LabelSet&&) = default;
  LabelSet& operator=(LabelSet&&) = default;

  /// Returns the name without blanks around it.
  std::string add_class(std::string_view name);
  /// For tools in which each object's class is typed anew: another letter case is the same class.
  std::string add_typed_class(std::string_view name);
  /// `path` may lack the photo's extension. A width or height of 0 stands for an unknown size.
  LabelledPhoto& add_photo(std::string path, double width, double height);
  /// A name that counts where no photo of the set has it for its path.
  void add_other_name(const LabelledPhoto& photo, const std::string& path);
  void add(LabelledPhoto& photo, Annotation annotation);

  [[nodiscard]] std::string name() const { return source_.filename(); }
  [[nodiscard]] const Names& classes() const { return classes_; }
  [[nodiscard]] const std::deque<LabelledPhoto>& photos() const { return photos_; }
  /// With a sentence on the shapes without area, if there are any.
  [[nodiscard]] Names all_remarks() const;

  /// Throws Error unless exactly one of the set's photos is this one.
  [[nodiscard]] const LabelledPhoto& find(const PhotoInfo& photo) const;
  /// The same, but null if it is unlisted.
  [[nodiscard]] const LabelledPhoto* find_if_listed(const PhotoInfo& photo) const;

  struct Pair {
    const PhotoFile* file;
    const LabelledPhoto* labels;
  };

  /// Those of the photos that are listed. Throws Error if two of them could be the same one of the set.
  [[nodiscard]] std::vector<Pair> pair_with(std::span<const PhotoFile> photos) const;

  std::vector<std::filesystem::path> files;  ///< All that were read.
  Names remarks;                             ///< Sentences on what was left out.
  std::size_t shapes_without_area = 0;       ///< Points and lines, which are left out.

 private:
  struct Spelling {
    std::string path;
    int doubt = 0;  // the least doubtful spelling of a photo's name wins
    const LabelledPhoto* photo = nullptr;
  };

  void add_spellings(const LabelledPhoto& photo, std::string path, int doubt);

  std::filesystem::path source_;
  Names classes_;
  std::set<std::string, std::less<>> known_classes_;
  std::map<std::string, std::string> typed_classes_;  // by the name in lower case
  std::deque<LabelledPhoto> photos_;
  std::multimap<std::string, Spelling> spellings_;  // by file name in lower case
};

}  // namespace velours::labels
