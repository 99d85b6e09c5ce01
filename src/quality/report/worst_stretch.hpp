#pragma once

#include <deque>

#include "quality/report/gallery.hpp"
#include "quality/report/unroll.hpp"

namespace velours::report {

/// What a photo's objects weigh against the limits; then, between equals, what all of them weigh.
using Load = std::pair<double, double>;

/// Some three frames of belt in one picture.
struct UnrolledBelt {
  Picture picture;
  PhotoInfo first;
  PhotoInfo last;
  std::vector<std::string> classes;  ///< Of each object on it.
};

/// Finds the stretch of belt with the greatest load, among a lot's overlapping photos.
class WorstStretch {
 public:
  void add(const Photo& photo, bool replayed, const Instances& instances, const belt::Progress& progress, Load load);
  /// None if no photos overlap, or if they can no longer be read.
  std::optional<UnrolledBelt> draw(Outputs& outputs);

 private:
  struct Shot {
    PhotoInfo info;
    Load load;
    Exposure exposure;
    Drawing<Image> pixels;
  };

  struct Window {
    std::uint32_t stretch = 0;
    std::deque<std::shared_ptr<Shot>> shots;
  };

  std::map<std::string, Window> windows_;  // by camera
  Window worst_;
  Load worst_load_;
};

}  // namespace velours::report
