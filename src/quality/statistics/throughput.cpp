#include "quality/statistics/throughput.hpp"

namespace velours {
namespace {

struct Throughput {
  double square_metres = 0;
  double pieces_per_second = 0;
  double square_metres_per_second = 0;
};

}  // namespace

void add_throughput(const Series& series, const Pool& pool, std::vector<Share>& classes) {
  std::vector<Throughput> sums(classes.size());
  bool has_size = !pool.photos().empty();
  bool has_rates = has_size;
  for (const Sample* photo : pool.photos()) {
    const auto belt = pool.belts().find(photo->camera);
    const double seconds = belt != pool.belts().end() ? belt->second.seconds : NAN;
    const std::optional<double> pixel = series.feeds[photo->feed].pixel_square_metres;
    has_size &= pixel.has_value();
    has_rates &= seconds > 0;
    for (const Amount& amount : photo->amounts) {
      Throughput& sum = sums[amount.class_index];
      const double square_metres = pixel.value_or(0) * static_cast<double>(amount.area);
      sum.square_metres += square_metres;
      sum.pieces_per_second += amount.count / seconds;
      sum.square_metres_per_second += square_metres / seconds;
    }
  }
  for (std::size_t index = 0; index < classes.size(); ++index) {
    if (has_size) classes[index].square_metres = sums[index].square_metres;
    if (has_rates) classes[index].pieces_per_minute = 60 * sums[index].pieces_per_second;
    if (has_size && has_rates && !series.rules.grammage.empty())
      classes[index].estimated_kg_per_hour =
          3600 * sums[index].square_metres_per_second * series.rules.grammage[index] / 1000;
  }
}

}  // namespace velours
