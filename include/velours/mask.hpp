// Masks as row runs. Every operation costs in proportion to runs or outlines, never to pixels.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "velours/export.hpp"
#include "velours/geometry.hpp"

namespace velours {

/// The pixels x0 <= x < x1 of row y.
struct Run {
  std::int32_t y = 0;
  std::int32_t x0 = 0;
  std::int32_t x1 = 0;

  auto operator<=>(const Run&) const = default;
};

namespace mask {
struct Remote;
}

/// An immutable set of pixels in a photo of a given size. Copies share their runs. Those of a mask that was made on a
/// GPU stay there until they are read; its size, area and bounds are always at hand.
class VELOURS_API Mask {
 public:
  /// A size with a longer side, or a negative one, is an Error wherever a mask is made.
  static constexpr int max_side = 1 << 20;

  /// An empty mask.
  explicit Mask(Size size = {});

  /// Takes runs in any order, joins those that touch or overlap, and cuts them to the photo.
  static Mask from_runs(Size size, std::vector<Run> runs);
  /// The part of `rect` that lies in the photo.
  static Mask from_rect(Size size, Rect rect);
  /// The non-zero bytes of a row-major bitmap of `size`.
  static Mask from_bitmap(Size size, std::span<const std::uint8_t> bitmap);

  [[nodiscard]] Size size() const;
  /// Sorted, none empty, and no two touching.
  [[nodiscard]] std::span<const Run> runs() const;
  [[nodiscard]] std::int64_t area() const;
  /// The smallest rectangle around the pixels; all zeros for an empty mask.
  [[nodiscard]] Rect bounds() const;
  [[nodiscard]] bool empty() const { return area() == 0; }

  bool operator==(const Mask& other) const;

 private:
  friend mask::Remote;
  struct Buffer;
  [[nodiscard]] const Buffer& buffer() const;

  std::shared_ptr<const Buffer> buffer_;
};

// Operations on two masks throw Error if their sizes differ.
VELOURS_API Mask intersect(const Mask& a, const Mask& b);
VELOURS_API Mask unite(const Mask& a, const Mask& b);
VELOURS_API Mask subtract(const Mask& a, const Mask& b);
VELOURS_API Mask complement(const Mask& mask);
VELOURS_API std::int64_t overlap_area(const Mask& a, const Mask& b);
/// Intersection over union; 0 for two empty masks.
VELOURS_API double iou(const Mask& a, const Mask& b);
/// Row-major: the IoU of rows[i] and columns[j] is at i * columns.size() + j.
VELOURS_API std::vector<double> iou_matrix(std::span<const Mask> rows, std::span<const Mask> columns);

/// The pixels above `threshold` when a mask head's row-major `grid` of probabilities is stretched over `box`, as
/// torchvision pastes it. A box that is inverted, not finite or off the photo gives an empty mask, and a pixel that
/// draws on a NaN is background. Throws Error if `grid` is not of `grid_size`, or `threshold` is negative or NaN.
VELOURS_API Mask paste_mask(std::span<const float> grid, Size grid_size, Box box, Size photo, float threshold = 0.5F);

struct NmsCandidate {
  Mask mask;
  int rank = 0;  ///< Lower goes first.
  float score = 0;
};

struct NmsSurvivor {
  std::size_t index = 0;  ///< Among the candidates.
  Mask mask;              ///< The pixels that it owns.
};

/// Orders candidates by rank, falling score and index, and drops each whose IoU with a kept one is above `max_iou`.
/// Then gives each pixel to the first kept candidate that covers it, and drops those left with fewer than `min_area`
/// pixels; theirs go to nobody. The survivors are disjoint and in that order. A NaN score is the lowest.
VELOURS_API std::vector<NmsSurvivor> priority_nms(std::span<const NmsCandidate> candidates, double max_iou,
                                                  std::int64_t min_area);

using Polygon = std::vector<Point>;

/// The closed rings of pixel edges around the mask's pieces and holes, corners only. Fill them by the even-odd rule.
/// Pieces run clockwise on screen and holes the other way. Pixels that share only a corner are not joined there.
VELOURS_API std::vector<Polygon> outlines(const Mask& mask);

/// A compact form for storage, the same on every machine. `unpack_mask` throws Error on damaged bytes.
VELOURS_API std::string pack_mask(const Mask& mask);
VELOURS_API Mask unpack_mask(std::string_view bytes);

}  // namespace velours
