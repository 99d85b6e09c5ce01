#include <cmath>

#include "base/frame.hpp"
#include "base/text.hpp"
#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

static_assert(static_cast<int>(Verdict::pass) == VELOURS_VERDICT_PASS &&
              static_cast<int>(Verdict::fail) == VELOURS_VERDICT_FAIL &&
              static_cast<int>(Verdict::inconclusive) == VELOURS_VERDICT_INCONCLUSIVE);

// A view points into the value, and into the arena for the arrays of C structs.

velours_instances describe(const Instances& instances, Arena& arena) {
  const auto opinion = [](const Opinion& heard) {
    return velours_opinion{heard.step.c_str(), heard.class_name.c_str(), heard.score};
  };
  const auto instance = [&](const Instance& object) {
    const auto [x0, y0, x1, y1] = object.box;
    return velours_instance{object.id,
                            object.class_name.c_str(),
                            object.score,
                            {x0, y0, x1, y1},
                            &arena.make<velours_mask>(object.mask),
                            arena.keep(converted(object.opinions, opinion)),
                            object.opinions.size(),
                            object.crowd ? 1 : 0};
  };
  return {instances.photo_size.width, instances.photo_size.height, arena.keep(converted(instances.items, instance)),
          instances.items.size(), instances.capped ? 1 : 0};
}

velours_crops describe(const Crops& crops, Arena& arena) {
  const auto crop = [&](const Crop& item) {
    const auto [x0, y0, x1, y1] = item.rect;
    return velours_crop{item.instance_id,
                        item.class_name.c_str(),
                        {x0, y0, x1, y1},
                        item.foreground ? &arena.make<velours_mask>(*item.foreground) : nullptr};
  };
  return {arena.keep(converted(crops.items, crop)), crops.items.size()};
}

velours_tiles describe(const Tiles& tiles, Arena& arena) {
  const auto rect = [](Rect tile) { return velours_rect{tile.x0, tile.y0, tile.x1, tile.y1}; };
  return {tiles.photo_size.width, tiles.photo_size.height, arena.keep(converted(tiles.items, rect)),
          tiles.items.size()};
}

velours_labels describe(const Labels& labels, Arena& arena) {
  const auto label = [](const Label& item) {
    return velours_label{item.instance_id, item.probabilities.data(), item.descriptor.data(), item.descriptor.size()};
  };
  return {arena.pointers_to(labels.classes), labels.classes.size(), arena.keep(converted(labels.items, label)),
          labels.items.size()};
}

velours_composition describe(const Composition& composition, Arena& arena) {
  const auto share = [&](const Share& part) {
    const Limit* set = composition.limit(part.name);
    const Limit limit = set != nullptr ? *set : Limit{.name = {}, .verdict = Verdict::none};
    return velours_share{part.name.c_str(),
                         part.count,
                         part.area,
                         part.area_share.value_or(NAN),
                         part.estimated_mass_share.value_or(NAN),
                         limit.min.value_or(NAN),
                         limit.max.value_or(NAN),
                         static_cast<int32_t>(limit.verdict)};
  };
  return {arena.keep(converted(composition.classes, share)), composition.classes.size(),
          arena.keep(converted(composition.groups, share)),  composition.groups.size(),
          static_cast<int32_t>(composition.verdict),         arena.keep(composition.json())};
}

template <class T, class View>
velours_status lend_view(const velours_value* value, const View** out) {
  return guarded_arguments([&] {
    const T& held = need(value, "value").value.get<T>();
    const std::scoped_lock lock(value->mutex);
    if (value->view == nullptr) value->view = &value->arena.make<View>(describe(held, value->arena));
    need(out, "the output") = static_cast<const View*>(value->view);
  });
}

velours_status give_value(velours_value** out, const auto& make) {
  return guarded_arguments([&] { give(out, [&] { return Value::of(make()); }); });
}

Instance copy_of(const velours_instance& object) {
  const auto opinion = [](const velours_opinion& heard) {
    return Opinion{text(heard.step, "step"), text(heard.class_name, "class_name"), heard.score};
  };
  const auto [x0, y0, x1, y1] = object.box;
  return {object.id,
          text(object.class_name, "class_name"),
          object.score,
          {x0, y0, x1, y1},
          need(object.mask, "mask").mask,
          converted(array(object.opinions, object.opinion_count, "opinions"), opinion),
          object.crowd != 0};
}

Instances copy_of_instances(const velours_instances& instances) {
  const auto [width, height, items, count, capped] = instances;
  return {Mask({width, height}).size(), converted(array(items, count, "items"), copy_of), capped != 0};
}

Tiles copy_of_tiles(const velours_tiles& tiles) {
  const Size photo = Mask({tiles.width, tiles.height}).size();
  const auto checked = [&](const velours_rect& tile) {
    const Rect rect{tile.x0, tile.y0, tile.x1, tile.y1};
    expect_inside(rect, photo);
    return rect;
  };
  return {photo, converted(array(tiles.items, tiles.count, "items"), checked)};
}

std::vector<float> floats(const float* values, size_t count, const char* name) {
  const auto given = array(values, count, name);
  return {given.begin(), given.end()};
}

}  // namespace

velours_status velours_value_json(const velours_value* value, const char** json) {
  return guarded_arguments([&] {
    const std::scoped_lock lock(need(value, "value").mutex);
    if (!value->json) value->json = value->value.json();
    if (!value->json) throw Error("a value of type " + value->value.type() + " has no JSON");
    need(json, "json") = value->json->c_str();
  });
}

velours_status velours_value_type(const velours_value* value, const char** type) {
  return guarded([&] { need(type, "type") = need(value, "value").value.type().c_str(); });
}

velours_status velours_value_instances(const velours_value* value, const velours_instances** instances) {
  return lend_view<Instances>(value, instances);
}

velours_status velours_value_tracks(const velours_value* value, const velours_track** tracks) {
  return guarded_arguments([&] {
    const auto& instances = need(value, "value").value.get<Instances>();
    const auto describe = [](const Instance& object) {
      if (!object.track) return velours_track{0, 0, "", 0};
      const auto& [id, sightings, best_photo, best_instance_id] = *object.track;
      return velours_track{id, sightings, best_photo.c_str(), best_instance_id};
    };
    const std::scoped_lock lock(value->mutex);
    if (!value->tracks) value->tracks = value->arena.keep(converted(instances.items, describe));
    need(tracks, "tracks") = *value->tracks;
  });
}

velours_status velours_value_crops(const velours_value* value, const velours_crops** crops) {
  return lend_view<Crops>(value, crops);
}

velours_status velours_value_tiles(const velours_value* value, const velours_tiles** tiles) {
  return lend_view<Tiles>(value, tiles);
}

velours_status velours_value_labels(const velours_value* value, const velours_labels** labels) {
  return lend_view<Labels>(value, labels);
}

velours_status velours_value_composition(const velours_value* value, const velours_composition** composition) {
  return lend_view<Composition>(value, composition);
}

velours_status velours_value_object(const velours_value* value, void** object) {
  return guarded_arguments([&] { need(object, "object") = need(value, "value").value.get<HostObject>().object.get(); });
}

velours_status velours_value_photo(const velours_value* value, velours_photo** photo) {
  return guarded_arguments([&] { give(photo, [&] { return need(value, "value").value.get<Photo>(); }); });
}

velours_status velours_value_from_instances(const velours_instances* instances, velours_value** value) {
  return give_value(value, [&] { return copy_of_instances(need(instances, "instances")); });
}

velours_status velours_value_from_tracked_instances(const velours_instances* instances, const velours_track* tracks,
                                                    velours_value** value) {
  return give_value(value, [&] {
    Instances own = copy_of_instances(need(instances, "instances"));
    for (auto object = own.items.begin();
         const auto& [id, sightings, best_photo, best_instance_id] : array(tracks, own.items.size(), "tracks")) {
      if (id != 0) object->track = Track{id, sightings, best_photo != nullptr ? best_photo : "", best_instance_id};
      ++object;
    }
    return own;
  });
}

velours_status velours_value_from_tiles(const velours_tiles* tiles, velours_value** value) {
  return give_value(value, [&] { return copy_of_tiles(need(tiles, "tiles")); });
}

velours_status velours_value_from_tile_instances(const velours_tiles* tiles, const velours_instances* found,
                                                 velours_value** value) {
  return give_value(value, [&] {
    const Tiles own = copy_of_tiles(need(tiles, "tiles"));
    return place_in_photo(own, converted(array(found, own.items.size(), "found"), copy_of_instances));
  });
}

velours_status velours_value_from_crops(const velours_crops* crops, velours_value** value) {
  return give_value(value, [&] {
    const auto [items, count] = need(crops, "crops");
    return Crops{converted(array(items, count, "items"), [](const velours_crop& item) {
      Crop crop{item.instance_id,
                text(item.class_name, "class_name"),
                {item.rect.x0, item.rect.y0, item.rect.x1, item.rect.y1}};
      if (item.foreground != nullptr) crop.foreground = need(item.foreground, "foreground").mask;
      return crop;
    })};
  });
}

velours_status velours_value_from_labels(const velours_labels* labels, velours_value** value) {
  return give_value(value, [&] {
    const velours_labels& given = need(labels, "labels");
    const auto label = [&](const velours_label& item) {
      return Label{item.instance_id, floats(item.probabilities, given.class_count, "probabilities"),
                   floats(item.descriptor, item.descriptor_size, "descriptor")};
    };
    return Labels{texts(given.classes, given.class_count, "classes"),
                  converted(array(given.items, given.count, "items"), label)};
  });
}

velours_status velours_value_from_photo(const velours_photo* photo, velours_value** value) {
  return give_value(value, [&] {
    const Photo& given = need(photo, "photo").photo;
    const Image& pixels = given.pixels();
    const std::size_t row_bytes = std::size_t{Image::channels} * pixels.size().width;
    const Image copy = Image::make(pixels.size(), [&](std::uint8_t* out) {
      for (int y = 0; y < pixels.size().height; ++y) out = std::copy_n(pixels.row(y), row_bytes, out);
    });
    return Photo(given.info(), [copy] { return Image(copy); });
  });
}

velours_status velours_value_from_object(const char* type, void* object, void (*destroy)(void* object),
                                         velours_value** value) {
  return guarded_arguments([&] {
    static const Registry built_in = standard_registry();
    if (built_in.data_types().contains(text(type, "type")))
      throw InvalidArgument(in_quotes(type) + " is a built-in data type, not one of yours");
    // The value takes the object only once nothing can fail any more.
    const auto armed = std::make_shared<void (*)(void*)>(nullptr);
    const auto release = [armed](void* owned) {
      if (*armed != nullptr) (*armed)(owned);
    };
    give(value, [&] { return Value::of(HostObject{{object, release}}, text(type, "type")); });
    *armed = destroy;
  });
}
