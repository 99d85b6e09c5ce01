#pragma once

#include <doctest/doctest.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "support/mistakes.hpp"
#include "velours.h"

namespace velours::test {

template <class H>
using Owned = std::unique_ptr<H, void (*)(void*)>;

inline void ok(velours_status status) { REQUIRE_MESSAGE(status == VELOURS_OK, std::string(velours_last_error())); }

/// The new handle that a function gives as its last output.
template <class H>
Owned<H> make(auto function, auto... arguments) {
  H* handle = nullptr;
  ok(function(arguments..., &handle));
  return {handle, velours_free};
}

/// The struct that a function lends as its last output.
template <class View>
const View& borrow(auto function, auto... arguments) {
  const View* view = nullptr;
  ok(function(arguments..., &view));
  return *view;
}

/// Whole rows of a 4×4 photo.
inline Owned<velours_mask> rows(int32_t from, int32_t to) {
  std::vector<velours_run> runs;
  for (int32_t y = from; y < to; ++y) runs.push_back({y, 0, 4});
  return make<velours_mask>(velours_mask_from_runs, 4, 4, runs.data(), runs.size());
}

/// A host with a data type and two steps of its own, as a C program would write them. "stripe" finds one object with
/// as many rows as the photo's first byte, and also gives that as a "count". "total" sums counts.
struct Host {
  int live_counts = 0;
  int live_states = 0;
  int photos_seen = 0;
  Owned<velours_registry> registry = make<velours_registry>(velours_registry_new);

  struct Count {
    Host* host;
    int number;
  };

  Host() {
    const velours_type_callbacks storage{save, load};
    ok(velours_registry_add_type(registry.get(), "count", nullptr, &storage, this));

    const velours_port photo{"photo", "photo", nullptr, VELOURS_ONE, 0};
    const velours_port count{"count", "count", nullptr, VELOURS_ONE, 0};
    const std::array outputs{velours_port{"instances", "instances", nullptr, VELOURS_ONE, 0}, count};
    const std::array params{velours_param{"name", "text", nullptr, "metal", 0},
                            velours_param{"score", "{number: [0, 1]}", "How sure it is.", "0.5", 0}};
    const velours_schema stripe{"stripe", nullptr, 1, 0, &photo, 1, outputs.data(), 2, params.data(), 2};
    const velours_step_callbacks stripe_body{check_stripe, nullptr, find_stripe, nullptr, nullptr};
    ok(velours_registry_add_step(registry.get(), &stripe, &stripe_body, this));

    const velours_schema total{"total", nullptr, 1, 1, &count, 1, &count, 1, nullptr, 0};
    const velours_step_callbacks total_body{nullptr, open_total, add_to_total, finish_total, close_total};
    ok(velours_registry_add_step(registry.get(), &total, &total_body, this));
  }

  static constexpr const char* yaml = R"(steps:
  found: {type: stripe}
  crops: {type: crop, in: {instances: found.instances}, background: blank}
  total: {type: total, in: {count: found.count}}
  shares: {type: composition, in: {instances: found.instances}, rest: paper, limits: {metal: {max: 0}}})";

  [[nodiscard]] Owned<velours_pipeline> pipeline() const {
    return make<velours_pipeline>(velours_pipeline_new, make<velours_spec>(velours_spec_from_yaml, yaml, nullptr).get(),
                                  registry.get());
  }

  static int number_in(const velours_value* value) {
    void* object = nullptr;
    ok(velours_value_object(value, &object));
    return static_cast<Count*>(object)->number;
  }

 private:
  Owned<velours_value> count_of(int number) {
    ++live_counts;
    return make<velours_value>(
        velours_value_from_object, "count", new Count{this, number}, +[](void* object) {
          const std::unique_ptr<Count> count(static_cast<Count*>(object));
          --count->host->live_counts;
        });
  }

  static velours_status save(void* /*user*/, void* object, velours_bytes** bytes) {
    const auto number = static_cast<char>(static_cast<Count*>(object)->number);
    return velours_bytes_new(&number, 1, bytes);
  }

  static velours_status load(void* user, const void* data, size_t /*size*/, velours_value** value) {
    *value = static_cast<Host*>(user)->count_of(*static_cast<const char*>(data)).release();
    return VELOURS_OK;
  }

  static velours_status check_stripe(void* /*user*/, velours_call* call) {
    const char* name = nullptr;
    ok(velours_call_text(call, "name", &name));
    if (std::string(name) == "nothing") ok(velours_call_report(call, "name", "that is no material"));
    const velours_traits traits{&name, 1, 1};
    return velours_call_declare(call, "instances", &traits);
  }

  static velours_status find_stripe(void* user, velours_call* call) {
    Host& host = *static_cast<Host*>(user);
    ++host.photos_seen;
    const auto photo =
        make<velours_photo>(velours_value_photo, make<velours_value>(velours_call_input, call, "photo", 0).get());
    velours_frame frame{};
    ok(velours_photo_pixels(photo.get(), &frame));
    const int height = frame.pixels[0];
    if (height == 13) return velours_fail(VELOURS_ERROR, "unlucky");
    if (height == 14) return VELOURS_OUT_OF_MEMORY;
    if (height == 4) ok(velours_call_warn(call, "the belt is full"));

    const char* name = nullptr;
    double score = 0;
    ok(velours_call_text(call, "name", &name));
    ok(velours_call_number(call, "score", &score));
    const auto mask = rows(0, height);
    const velours_instance object{
        1, name, static_cast<float>(score), {0, 0, 4, static_cast<float>(height)}, mask.get(), nullptr, 0, 0};
    const velours_instances found{4, 4, &object, 1, 0};
    ok(velours_call_output(call, "instances", make<velours_value>(velours_value_from_instances, &found).get()));
    return velours_call_output(call, "count", host.count_of(height).get());
  }

  static velours_status open_total(void* user, velours_call* /*call*/, void** state) {
    ++static_cast<Host*>(user)->live_states;
    *state = new Count{static_cast<Host*>(user), 0};
    return VELOURS_OK;
  }

  static velours_status add_to_total(void* state, velours_call* call) {
    static_cast<Count*>(state)->number += number_in(make<velours_value>(velours_call_input, call, "count", 0).get());
    return VELOURS_OK;
  }

  static velours_status finish_total(void* state, velours_call* call) {
    const auto& [host, number] = *static_cast<Count*>(state);
    const std::string note =
        std::to_string(number) + " in " + std::to_string(borrow<velours_lot>(velours_call_lot, call).done);
    ok(velours_call_write_file(call, "total.txt", note.data(), note.size()));
    return velours_call_output(call, "count", host->count_of(number).get());
  }

  static void close_total(void* state) {
    const std::unique_ptr<Count> total(static_cast<Count*>(state));
    --total->host->live_states;
  }
};

/// Processes a 4×4 grey frame whose memory is gone when this returns.
inline velours_status process(velours_session* session, uint8_t grey, velours_results** results = nullptr) {
  const std::vector<uint8_t> pixels(48, grey);
  const velours_frame frame{pixels.data(), 4, 4, 12, VELOURS_RGB};
  return velours_session_process(
      session, make<velours_photo>(velours_photo_from_pixels, &frame, "frame", nullptr).get(), results);
}

}  // namespace velours::test
