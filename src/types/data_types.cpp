// Values are stored as CBOR maps of their fields. These field names are part of the record's format; a new field reads
// as its default from an older record.
#include "types/data_types.hpp"

#include "base/json.hpp"
#include "types/verify.hpp"
#include "velours/composition.hpp"
#include "velours/instances.hpp"
#include "velours/report.hpp"

/// As Unix milliseconds.
template <>
struct nlohmann::adl_serializer<velours::Time> {
  static void to_json(auto& json, velours::Time time) { json = time.time_since_epoch().count(); }
  static void from_json(const auto& json, velours::Time& time) {
    time = velours::Time(std::chrono::milliseconds(json.template get<std::int64_t>()));
  }
};

namespace velours {

static void to_json(nlohmann::json& json, const Mask& mask) {
  const std::string bytes = pack_mask(mask);
  json = nlohmann::json::binary({bytes.begin(), bytes.end()});
}

static void from_json(const nlohmann::json& json, Mask& mask) {
  const auto& bytes = json.get_binary();
  mask = unpack_mask({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

#define VELOURS_STORED_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT
VELOURS_STORED_FIELDS(Size, width, height)
VELOURS_STORED_FIELDS(Rect, x0, y0, x1, y1)
VELOURS_STORED_FIELDS(Box, x0, y0, x1, y1)
VELOURS_STORED_FIELDS(Opinion, step, class_name, score)
VELOURS_STORED_FIELDS(Track, id, sightings, best_photo, best_instance_id)
VELOURS_STORED_FIELDS(Instance, id, class_name, score, box, mask, opinions, crowd, track)
VELOURS_STORED_FIELDS(Instances, photo_size, items, capped)
VELOURS_STORED_FIELDS(Tiles, photo_size, items)
VELOURS_STORED_FIELDS(Crop, instance_id, class_name, rect, foreground)
VELOURS_STORED_FIELDS(Crops, items)
VELOURS_STORED_FIELDS(Label, instance_id, probabilities, descriptor)
VELOURS_STORED_FIELDS(Labels, classes, items)
VELOURS_STORED_FIELDS(FailedPhoto, name, reason)
VELOURS_STORED_FIELDS(Lot, done, failed)
VELOURS_STORED_FIELDS(Interval, low, high)
VELOURS_STORED_FIELDS(Share, name, count, area, area_share, estimated_mass_share, members, parts, area_interval,
                      mass_interval, sightings, count_share, count_interval, square_metres, pieces_per_minute,
                      estimated_kg_per_hour, model_area_share)
VELOURS_STORED_FIELDS(Limit, name, min, max, verdict, by_mass, photos_to_settle, hinges_on_flagged,
                      share_without_flagged, by_count, photos_to_audit)
VELOURS_STORED_FIELDS(StillStretch, first, last, repeats)
VELOURS_STORED_FIELDS(Departure, measure, value, usual, from_good_day)
VELOURS_STORED_FIELDS(FlaggedStretch, first, last, photos, departures)
VELOURS_STORED_FIELDS(Camera, name, photos, seen, measures, belt_seen)
VELOURS_STORED_FIELDS(Rate, value, interval)
VELOURS_STORED_FIELDS(ClassAccuracy::Rates, recall, missed, confused, false_finds)
VELOURS_STORED_FIELDS(ClassAccuracy, name, labelled, by_area, by_count)
VELOURS_STORED_FIELDS(ModelErrors, check, source, labelled_photos, mistaken_photos, skipped_photos, waiting_photos,
                      relabelled_photos, classes, audit_files, caveat, draws)
VELOURS_STORED_FIELDS(ModelUsed, step, file, checksum, min_score, settings, size, tiles)
VELOURS_STORED_FIELDS(Correction, number, photo, object, from, to, who, when)
VELOURS_STORED_FIELDS(Composition, classes, groups, limits, verdict, area, rest, assumed_area, lot, empty_photos,
                      capped_photos, stills, flagged, measures, cameras, doubts, copies, departed_photos,
                      wrong_clock_photos, overlapping_photos, lacks_belt_direction, model_errors, models, corrections)

namespace {

template <class T>
std::string save(const T& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

template <class T>
T load(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<T>();
  } catch (const nlohmann::json::exception&) {
    throw Error("a stored value of type " + std::string(T::type_name) + " is damaged");
  }
}

/// A lot of format 1 has no sightings, as its counts are those.
Composition load_composition(std::string_view bytes) {
  auto lot = load<Composition>(bytes);
  for (auto* shares : {&lot.classes, &lot.groups}) {
    const bool has_sightings = std::ranges::any_of(*shares, &Share::sightings);
    for (Share& share : *shares) share.sightings = has_sightings ? share.sightings : share.count;
  }
  return lot;
}

template <class T>
DataType stored(std::string help) {
  DataType type = DataType::of<T>(std::move(help), save<T>, load<T>);
  type.verify = [](const Value& value, const Traits& traits, const Inputs& inputs) {
    verify(value.get<T>(), traits, inputs);
  };
  return type;
}

}  // namespace

std::vector<DataType> standard_data_types() {
  return {
      stored<Instances>("A photo's objects, each with a class, a score, a box and a mask."),
      DataType::of<Tiles>("The parts of a photo to search one by one.", save<Tiles>, load<Tiles>),
      frame_signature_type(),
      stored<Crops>("Views of a photo around some of its instances."),
      stored<Labels>("A classifier's probabilities for each crop."),
      DataType::of<Composition>("A lot's shares, limits and verdict.", save<Composition>, load_composition),
      {TimeSlices::type_name, "A composition for each hour, shift or lot."},
      {CropTree::type_name, "Groups, classes and look-alike crops."},
      {ReportPage::type_name, "A report as one HTML page."},
  };
}

}  // namespace velours
