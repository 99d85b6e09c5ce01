#include "quality/statistics/look_alikes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace velours {
namespace {

using Vector = std::vector<float>;
using Sets = std::vector<std::vector<std::size_t>>;

double squared_distance(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return (x - y) * (x - y); });
}

std::size_t nearest_of(const std::vector<Vector>& centres, const Vector& point) {
  return std::ranges::min_element(centres, {}, [&](const Vector& centre) { return squared_distance(centre, point); }) -
         centres.begin();
}

/// Each is the point farthest from those before it, so the result needs no seed.
std::vector<Vector> first_centres(std::span<const Vector> points, std::size_t count) {
  std::vector<Vector> centres{points.front()};
  const auto distance = [&](const Vector& point) {
    return squared_distance(centres[nearest_of(centres, point)], point);
  };
  while (centres.size() < count) centres.push_back(*std::ranges::max_element(points, {}, distance));
  return centres;
}

Vector mean_of(std::span<const Vector> points, const std::vector<std::size_t>& members) {
  Vector mean(points.front().size());
  for (const std::size_t member : members) {
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += points[member][i] / static_cast<float>(members.size());
  }
  return mean;
}

}  // namespace

Sets look_alikes(std::span<const Vector> descriptors) {
  if (descriptors.empty()) return {};
  constexpr int most_rounds = 20;
  const auto count = std::clamp<std::size_t>(std::lround(std::sqrt(static_cast<double>(descriptors.size()) / 2)), 1, 6);
  std::vector<Vector> centres = first_centres(descriptors, count);
  Sets sets;
  for (int round = 0; round < most_rounds; ++round) {
    Sets next(centres.size());
    for (std::size_t i = 0; i < descriptors.size(); ++i) next[nearest_of(centres, descriptors[i])].push_back(i);
    std::erase(next, Sets::value_type());
    if (next == sets) break;
    sets = std::move(next);
    centres.clear();
    for (const auto& members : sets) centres.push_back(mean_of(descriptors, members));
  }
  for (std::size_t set = 0; set < sets.size(); ++set) {
    std::ranges::stable_sort(sets[set], {},
                             [&](std::size_t i) { return squared_distance(centres[set], descriptors[i]); });
  }
  std::ranges::stable_sort(sets, std::greater(), &Sets::value_type::size);
  return sets;
}

}  // namespace velours
