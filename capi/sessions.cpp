#include <atomic>

#include "handles.hpp"
#include "jobs/status.hpp"

using namespace velours;
using namespace velours::capi;

struct velours_session : Handle {
  explicit velours_session(Session held) : session(std::move(held)) {}

  Session session;
  std::atomic_flag busy;
};

namespace {

/// Runs `work` unless another thread, or a callback of this very session, is in it.
velours_status take_turn(velours_session* session, velours_results** results, const auto& work) {
  return guarded([&] {
    std::atomic_flag& busy = need(session, "session").busy;
    if (busy.test_and_set()) throw InvalidArgument("the session is busy; use one session for each thread");
    const std::unique_ptr<std::atomic_flag, void (*)(std::atomic_flag*)> turn(
        &busy, [](std::atomic_flag* flag) { flag->clear(); });
    Results made = work(session->session);
    if (results != nullptr) give(results, [&] { return std::move(made); });
  });
}

}  // namespace

velours_results::velours_results(Results held) : results(std::move(held)) {
  std::vector<const char*> names;
  for (const auto& [source, value] : results.values) {
    if (!source.step.empty()) names.push_back(arena.keep(source.step + "." + source.port));
  }
  view = {arena.keep(names), names.size(), arena.pointers_to(results.warnings), results.warnings.size()};
}

velours_status velours_session_new(const velours_pipeline* pipeline, const velours_options* options,
                                   velours_session** session) {
  return guarded(
      [&] { give(session, [&] { return Session(need(pipeline, "pipeline").pipeline, for_session(options)); }); });
}

velours_status velours_plan(const velours_pipeline* pipeline, const char* file, const velours_options* options,
                            velours_bytes** json) {
  return guarded([&] {
    give(json, [&] {
      return job::plan_json(plan_job(need(pipeline, "pipeline").pipeline, text_or_empty(file), for_session(options)));
    });
  });
}

velours_status velours_session_process(velours_session* session, const velours_photo* photo,
                                       velours_results** results) {
  return velours_session_process_ahead(session, photo, nullptr, 0, results);
}

velours_status velours_session_process_ahead(velours_session* session, const velours_photo* photo,
                                             const velours_photo* const* upcoming, size_t count,
                                             velours_results** results) {
  return take_turn(session, results, [&](Session& own) {
    const auto held = [](const velours_photo* next) { return need(next, "an upcoming photo").photo; };
    return own.process(need(photo, "photo").photo, converted(array(upcoming, count, "upcoming"), held));
  });
}

velours_status velours_session_device(const velours_session* session, const char** device) {
  return guarded([&] { need(device, "device") = need(session, "session").session.device().c_str(); });
}

velours_status velours_session_finish(velours_session* session, velours_results** results) {
  return take_turn(session, results, [](Session& own) { return own.finish(); });
}

velours_status velours_results_read(const velours_results* results, const velours_results_view** view) {
  return guarded([&] { need(view, "view") = &need(results, "results").view; });
}

velours_status velours_results_get(const velours_results* results, const char* name, velours_value** value) {
  return guarded_arguments(
      [&] { give(value, [&] { return need(results, "results").results.at(text(name, "name")); }); });
}
