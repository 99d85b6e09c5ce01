#include "quality/statistics/accuracy.hpp"

#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "mask/grid_window.hpp"
#include "quality/statistics/interval.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

using Measure = double Confusion::Cell::*;
using Takes = std::function<bool(const Confusion::Pair&)>;

constexpr std::size_t most_blocks = 30;

/// The pixels of each class. An empty name has those of no object.
std::map<std::string, Mask> paint(Instances instances, evaluation::Extent extent, bool smaller_on_top) {
  for (Instance& one : instances.items) {
    if (extent == evaluation::Extent::box)
      one.mask = Mask::from_rect(instances.photo_size, mask::nearest_pixels(one.box));
  }
  std::map<std::string, std::vector<Run>> runs{{"", {}}};
  for (std::size_t i = 0; const Mask& own : own_pixels(instances, smaller_on_top)) {
    for (const std::string& name : {instances.items[i].class_name, std::string()})
      std::ranges::copy(own.runs(), std::back_inserter(runs[name]));
    ++i;
  }
  std::map<std::string, Mask> painting;
  for (auto& [name, own] : runs) painting[name] = Mask::from_runs(instances.photo_size, std::move(own));
  painting[""] = complement(painting[""]);
  return painting;
}

/// A ratio of sums over the blocks, which is at most as sure as so many independent objects would make it.
std::optional<Rate> rate_of(const Accuracy& accuracy, Measure measure, const Takes& is_whole, const Takes& is_part) {
  std::vector<Observation> blocks;
  Observation sum;
  double objects = 0;
  for (const Confusion& block : accuracy.blocks) {
    Observation& own = blocks.emplace_back();
    for (const auto& [pair, cell] : block.cells) {
      if (!is_whole(pair)) continue;
      own.whole += cell.*measure;
      own.part += is_part(pair) ? cell.*measure : 0;
      objects += cell.count / accuracy.sightings_per_object;
    }
    sum += own;
  }
  if (sum.whole <= 0) return std::nullopt;
  const double value = sum.part / sum.whole;
  double variance = 0;
  for (const Observation& block : blocks) variance += std::pow((block.part - value * block.whole) / sum.whole, 2);
  const double draws = variance > 0 ? std::min(value * (1 - value) / variance, objects) : objects;
  return Rate{value, Estimate{value, std::max(draws, 1.0), static_cast<double>(blocks.size())}.interval()};
}

ClassAccuracy::Rates rates_of(const Accuracy& accuracy, const std::string& name, Measure measure) {
  const auto is_labelled = [&](const Confusion::Pair& pair) { return pair.first == name; };
  const auto is_found = [&](const Confusion::Pair& pair) { return pair.second == name; };
  const auto is_missed = [](const Confusion::Pair& pair) { return pair.second.empty(); };
  const auto is_confused = [&](const Confusion::Pair& pair) { return !is_missed(pair) && !is_found(pair); };
  return {rate_of(accuracy, measure, is_labelled, is_found), rate_of(accuracy, measure, is_labelled, is_missed),
          rate_of(accuracy, measure, is_labelled, is_confused),
          rate_of(accuracy, measure, is_found, std::not_fn(is_labelled))};
}

Json json_of(const ClassAccuracy::Rates& rates) {
  const auto one = [](const std::optional<Rate>& rate) {
    return rate ? Json{{"value", rate->value}, {"interval", {rate->interval.low, rate->interval.high}}} : Json();
  };
  return {{"recall", one(rates.recall)},
          {"missed", one(rates.missed)},
          {"confused", one(rates.confused)},
          {"false_finds", one(rates.false_finds)}};
}

double amount_in(const nlohmann::json& json, double least = 0) {
  const auto value = json.get<double>();
  if (value < least || value > 1e12) throw Error("its accuracy holds a number that is out of range");
  return value;
}

}  // namespace

std::vector<Mask> own_pixels(const Instances& instances, bool smaller_on_top) {
  std::vector<NmsCandidate> candidates;
  candidates.reserve(instances.items.size());
  for (const Instance& one : instances.items)
    candidates.push_back({one.mask, smaller_on_top ? static_cast<int>(one.mask.area()) : 0});
  std::vector<Mask> owned(candidates.size(), Mask(instances.photo_size));
  for (auto& [index, mask] : priority_nms(candidates, 1, 1)) owned[index] = std::move(mask);
  return owned;
}

Confusion Confusion::of(const Instances& found, const Instances& labelled, evaluation::Extent extent) {
  Confusion photo{1, {}};
  Instances rightly_found{found.photo_size};
  std::vector<bool> is_seen(labelled.items.size());
  const auto matches = evaluation::Overlaps(found.items, labelled.items, extent).matches();
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const auto& [object, in_crowd] = matches[i];
    if (object) is_seen[*object] = true;
    if (object && labelled.items[*object].class_name == found.items[i].class_name)
      rightly_found.items.push_back(found.items[i]);
    if (!in_crowd) ++photo.cells[{object ? labelled.items[*object].class_name : "", found.items[i].class_name}].count;
  }
  for (std::size_t i = 0; i < is_seen.size(); ++i) {
    if (!is_seen[i] && !labelled.items[i].crowd) ++photo.cells[{labelled.items[i].class_name, ""}].count;
  }

  const auto found_pixels = paint(found, extent, /*smaller_on_top=*/false);
  const auto right_pixels = paint(rightly_found, extent, /*smaller_on_top=*/false);
  const auto frame = static_cast<double>(found.photo_size.area());
  for (const auto& [truth, true_pixels] : paint(labelled, extent, /*smaller_on_top=*/true)) {
    for (const auto& [name, pixels] : found_pixels) {
      const Mask shared = intersect(true_pixels, pixels);
      if (shared.empty()) continue;
      Cell& cell = photo.cells[{truth, name}];
      cell.area = static_cast<double>(shared.area()) / frame;
      if (name != truth && !name.empty() && right_pixels.contains(name))
        cell.overshoot = static_cast<double>(overlap_area(shared, right_pixels.at(name))) / frame;
    }
  }
  return photo;
}

Confusion::Cell& Confusion::Cell::operator+=(const Cell& other) {
  area += other.area;
  count += other.count;
  overshoot += other.overshoot;
  return *this;
}

Confusion& Confusion::operator+=(const Confusion& other) {
  photos += other.photos;
  for (const auto& [pair, cell] : other.cells) cells[pair] += cell;
  return *this;
}

bool Confusion::has_mistakes() const {
  return std::ranges::any_of(
      cells, [](const auto& entry) { return entry.first.first != entry.first.second && entry.second.count > 0; });
}

Accuracy Accuracy::of(std::span<const Confusion> photos, double sightings_per_object) {
  // A block is long enough that most of its objects show in no other.
  const auto shortest = static_cast<std::size_t>(std::lround(2 * sightings_per_object - 1));
  Accuracy accuracy{std::vector<Confusion>(std::clamp<std::size_t>(photos.size() / shortest, 1, most_blocks)),
                    sightings_per_object};
  for (std::size_t i = 0; i < photos.size(); ++i)
    accuracy.blocks[i * accuracy.blocks.size() / photos.size()] += photos[i];
  return accuracy;
}

Accuracy Accuracy::parse(const nlohmann::json& json) {
  Accuracy accuracy;
  try {
    accuracy.sightings_per_object = amount_in(json.at("sightings_per_object"), 1);
    accuracy.models = json.value("models", Names());
    accuracy.min_score = json.value("min_score", nlohmann::json()).get<std::optional<double>>();
    accuracy.sizes = json.value("sizes", "");
    accuracy.recipe = json.value("recipe", "");
    for (const nlohmann::json& given : json.at("blocks")) {
      Confusion& block = accuracy.blocks.emplace_back();
      block.photos = static_cast<std::size_t>(amount_in(given.at("photos"), 1));
      for (const nlohmann::json& cell : given.at("cells")) {
        const double overshoot = cell.size() > 4 ? amount_in(cell[4]) : 0;
        block.cells[{cell.at(0), cell.at(1)}] = {amount_in(cell.at(2), overshoot), amount_in(cell.at(3)), overshoot};
      }
    }
  } catch (const nlohmann::json::exception&) {
    throw Error("its accuracy is not as `velours evaluate` writes it");
  }
  if (accuracy.blocks.empty() || accuracy.blocks.size() > most_blocks)
    throw Error("its accuracy must have from 1 to " + std::to_string(most_blocks) + " blocks");
  return accuracy;
}

Json Accuracy::json() const {
  Json list = Json::array();
  for (const Confusion& block : blocks) {
    Json cells = Json::array();
    for (const auto& [pair, cell] : block.cells) {
      cells.push_back({pair.first, pair.second, cell.area, cell.count});
      if (cell.overshoot > 0) cells.back().push_back(cell.overshoot);
    }
    list.push_back({{"photos", block.photos}, {"cells", cells}});
  }
  return {{"models", models},
          {"min_score", min_score},
          {"sizes", sizes},
          {"recipe", recipe},
          {"sightings_per_object", sightings_per_object},
          {"blocks", list}};
}

std::size_t Accuracy::photos() const {
  std::size_t sum = 0;
  for (const Confusion& block : blocks) sum += block.photos;
  return sum;
}

std::vector<ClassAccuracy> Accuracy::by_class() const {
  std::map<std::string, double> labelled;
  for (const Confusion& block : blocks) {
    for (const auto& [pair, cell] : block.cells) {
      labelled[pair.first] += cell.count;
      labelled.try_emplace(pair.second);
    }
  }
  labelled.erase("");
  std::vector<ClassAccuracy> classes;
  classes.reserve(labelled.size());
  for (const auto& [name, count] : labelled) {
    classes.push_back({name, static_cast<std::size_t>(count), rates_of(*this, name, &Confusion::Cell::area),
                       rates_of(*this, name, &Confusion::Cell::count)});
  }
  return classes;
}

std::optional<Rate> Accuracy::recall() const {
  return rate_of(
      *this, &Confusion::Cell::count, [](const auto& pair) { return !pair.first.empty(); },
      [](const auto& pair) { return pair.first == pair.second; });
}

Accuracy read_accuracy(const std::filesystem::path& file) {
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  const auto json = nlohmann::json::parse(as_text(read_file(file, max_bytes)), nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) throw Error("it is not JSON, so its accuracy cannot be read");
  if (!json.contains("accuracy"))
    throw NoAccuracy("it has no accuracy; name the evaluation.json that `velours evaluate` writes");
  if (json["accuracy"].is_null())
    throw NoAccuracy("its photos were exported for training, so they say nothing of this model's accuracy");
  return Accuracy::parse(json["accuracy"]);
}

Json rates_json(const ClassAccuracy& accuracy) {
  return {{"by_area", json_of(accuracy.by_area)}, {"by_count", json_of(accuracy.by_count)}};
}

Names checksums_of(std::span<const ModelUsed> models) {
  std::set<std::string> checksums;
  for (const ModelUsed& model : models) checksums.insert(model.checksum);
  checksums.erase("");
  return {checksums.begin(), checksums.end()};
}

std::string sizes_of(std::span<const ModelUsed> models) {
  Names sizes;
  for (const ModelUsed& model : models) {
    if (!model.size.empty()) sizes.push_back("size " + model.size);
    if (!model.tiles.empty()) sizes.push_back(model.tiles);
  }
  return sizes.empty() ? "" : listed(sizes);
}

std::optional<double> min_score_of(std::span<const ModelUsed> models) {
  return models.empty() ? std::nullopt : std::ranges::max(models, {}, &ModelUsed::min_score).min_score;
}

}  // namespace velours
