#include <doctest/doctest.h>

#include "support/files.hpp"
#include "velours/velours.hpp"

namespace velours {
namespace {

struct Plant : test::Scratch {
  Plant() {
    for (const char* name : {"photos/a.bmp", "photos/b.bmp", "photos/c.bmp"}) write(name, test::bitmap_file(1));
    spec.add("whole", "whole_photo");
  }

  JobStatus run(const std::function<void(Dispatch&, Worker&)>& schedule) const {
    Worker worker(spec, standard_registry());
    const JobOptions options{.scheduler = [&](Dispatch& dispatch) { schedule(dispatch, worker); }};
    return Job({spec, standard_registry()}, find_photos(std::vector{path() / "photos"}), path() / "out", options).run();
  }

  PipelineSpec spec;
};

TEST_CASE("answers may come twice and out of order, and those that are missing are asked for in the next run") {
  const Plant plant;
  const auto lose_the_second = [](Dispatch& dispatch, Worker& worker) {
    const std::string first = dispatch.next_order(1);
    std::ignore = dispatch.next_order(1);
    for (const std::string& order : {dispatch.next_order(5), first, first}) dispatch.deliver(worker.work(order));
    CHECK(dispatch.next_order(1).empty());
  };
  CHECK_THROWS_WITH(plant.run(lose_the_second), "the scheduler left 1 photo undone; run the job again");
  const JobStatus status =
      plant.run([](Dispatch& dispatch, Worker& worker) { dispatch.deliver(worker.work(dispatch.next_order(1))); });
  CHECK(status.state == JobState::finished);
  CHECK(status.lot.done == 3);
}

TEST_CASE("bytes that are no order or answer are refused") {
  Plant().run([](Dispatch& dispatch, Worker& worker) {
    const std::string order = dispatch.next_order(3);
    const std::string answer = worker.work(order);
    for (const std::string& wrong : {std::string(), answer, order.substr(0, order.size() - 1)}) {
      CHECK_THROWS_WITH(worker.work(wrong), doctest::Contains("not a complete order"));
    }
    CHECK_THROWS_WITH(dispatch.deliver(order), doctest::Contains("not a complete answer"));
    dispatch.deliver(answer);
  });
}

TEST_CASE("a worker that lacks the photos stops the job, and fails none") {
  const Plant plant;
  const auto without_the_share = [&](Dispatch& dispatch, Worker& worker) {
    rename(plant.path() / "photos", plant.path() / "away");
    const std::string answer = worker.work(dispatch.next_order(3));
    rename(plant.path() / "away", plant.path() / "photos");
    dispatch.deliver(answer);
  };
  CHECK_THROWS_WITH(plant.run(without_the_share), doctest::Contains("a worker cannot find"));
  CHECK(read_job_status(plant.path() / "out", standard_registry()).lot.failed.empty());
}

}  // namespace
}  // namespace velours
