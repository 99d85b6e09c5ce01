#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

struct velours_dispatch : Handle {
  explicit velours_dispatch(Dispatch& lent) : dispatch(lent) {}

  Dispatch& dispatch;
};

struct velours_worker : Handle {
  explicit velours_worker(Worker held) : worker(std::move(held)) {}

  Worker worker;
};

velours_status velours_options_set_scheduler(velours_options* options,
                                             velours_status (*schedule)(void* user, velours_dispatch* dispatch),
                                             void* user) {
  return guarded([&] {
    auto& scheduler = need(options, "options").job.scheduler = nullptr;
    if (schedule == nullptr) return;
    scheduler = [=](Dispatch& dispatch) {
      velours_dispatch handle(dispatch);
      call_host([&] { return schedule(user, &handle); });
    };
  });
}

velours_status velours_dispatch_next_order(velours_dispatch* dispatch, size_t photos, velours_bytes** order) {
  return guarded_arguments(
      [&] { give(order, [&] { return need(dispatch, "dispatch").dispatch.next_order(photos); }); });
}

velours_status velours_dispatch_deliver(velours_dispatch* dispatch, const void* answer, size_t size) {
  return guarded([&] { need(dispatch, "dispatch").dispatch.deliver(bytes_of(answer, size)); });
}

velours_status velours_worker_new(const velours_spec* spec, const velours_registry* registry,
                                  const velours_options* options, velours_worker** worker) {
  return guarded([&] {
    give(worker, [&] { return Worker(need(spec, "spec").spec, registry_or_standard(registry), for_session(options)); });
  });
}

velours_status velours_worker_work(velours_worker* worker, const void* order, size_t size, velours_bytes** answer) {
  return guarded([&] { give(answer, [&] { return need(worker, "worker").worker.work(bytes_of(order, size)); }); });
}
