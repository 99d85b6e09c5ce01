#include "base/host_memory.hpp"
#include "engine/toy_steps.hpp"
#include "support/files.hpp"
#include "support/moves.hpp"
#include "velours/session.hpp"

namespace velours::test {
namespace {

/// So large that the process's own ups and downs do not count. None of it is really taken.
constexpr std::int64_t unit = 20'000'000;

/// A memory in which a model takes 10 units, and each of up to 16 items 1. It tells nobody how full it is.
struct Machine {
  std::int64_t capacity = 100;
  std::map<std::string, bool> loaded;
  std::size_t latest_batch = 0;
  std::size_t latest_upcoming = 0;

  void use(const std::string& model, std::size_t items) {
    const auto others =
        std::ranges::count_if(loaded, [&](const auto& entry) { return entry.second && entry.first != model; });
    if (10 * (others + 1) + static_cast<std::int64_t>(items) > capacity) throw std::bad_alloc();
    loaded[model] = true;
    latest_batch = items;
  }
};

struct Hungry : PhotoStep {
  Hungry(Machine* its_machine, std::string its_name) : machine(its_machine), name(std::move(its_name)) {}

  [[nodiscard]] MemoryNeed need(const Inputs& inputs) const override {
    const std::size_t items = inputs.resources.piece(16);
    return {inputs.values.empty() ? 0 : static_cast<std::int64_t>(items) * unit,
            std::to_string(items) + " items at a time"};
  }
  void run(const Inputs& inputs, Outputs& outputs) override {
    machine->use(name, inputs.resources.piece(16));
    machine->latest_upcoming = inputs.resources.upcoming.size();
    outputs.set(number_out, {7});
  }

  Machine* machine;
  std::string name;
};

struct TwoModels {
  Machine machine;
  Moves moves;

  Pipeline pipeline() {
    Registry registry = toy_registry();
    registry.add(Step{{"hungry", "", {photo_in}, {number_out}}, Scope::photo, [this](Check& check) {
                        const std::string name = check.step_name();
                        machine.use(name, 0);
                        check.on_short_memory([this, name] { return std::exchange(machine.loaded[name], false); });
                        return BodyFactory([this, name] { return std::make_unique<Hungry>(&machine, name); });
                      }});
    PipelineSpec spec;
    spec.add("a", "hungry");
    spec.add("b", "hungry");
    spec.add("total", "total").in("number", "b");
    return {spec, registry};
  }

  Session session(double budget_units = 1000) {
    MemoryOptions memory = moves.options();
    memory.budget_bytes = resident_bytes() + static_cast<std::int64_t>(budget_units * unit);
    return Session(pipeline(), {.memory = memory});
  }
};

TEST_CASE_FIXTURE(TwoModels, "a budget sets the batch sizes before anything fails") {
  Session tight = session(6);
  tight.process(grey_photo(1));
  CHECK(machine.latest_batch == 4);
  REQUIRE(moves.all.size() == 2);
  CHECK(moves.all[1].photo == "grey 1");
  CHECK(moves.all[1].message.starts_with("b: 4 items at a time, with "));
  CHECK(moves.take() == "smaller_pieces smaller_pieces");
  for (int i = 0; i < 9; ++i) tight.process(grey_photo(1));
  CHECK(moves.take().empty());

  CHECK_THROWS_WITH_AS(session(0.1).process(grey_photo(1)),
                       doctest::Contains("a: it needs 20 MB more on the CPU, and "), OutOfMemory);
  CHECK_THROWS_WITH(Session(pipeline(), {.memory = {.budget_bytes = 0}}), "a memory budget must be more than 0");
}

TEST_CASE_FIXTURE(TwoModels,
                  "failed allocations free caches, shrink the batches and unload models, until memory is back") {
  Session working = session();
  machine.capacity = 11;
  CHECK(working.process(grey_photo(1)).get<Number>("b").value == 7);
  const std::string ladder = "free_caches smaller_pieces smaller_pieces smaller_pieces smaller_pieces unload_models";
  CHECK(moves.take() == ladder + " " + ladder);

  // Larger batches are tried again ever more rarely, and what is done for every photo is told once.
  for (int i = 0; i < 200; ++i) working.process(grey_photo(1));
  CHECK(std::ranges::count(moves.all, MemoryMove::Kind::unload_models, &MemoryMove::kind) == 0);
  CHECK(moves.all.size() < 100);

  machine.capacity = 100;
  for (int i = 0; i < 300; ++i) working.process(grey_photo(1));
  CHECK(machine.latest_batch == 16);
  CHECK((machine.loaded["a"] && machine.loaded["b"]));
  CHECK(working.finish().get<Number>("total").value == 7 * 501);
}

TEST_CASE_FIXTURE(TwoModels, "only a session with memory to spare lets its steps work on upcoming photos") {
  const std::vector upcoming{grey_photo(2), grey_photo(3)};
  session().process(grey_photo(1), upcoming);
  CHECK(machine.latest_upcoming == 2);

  session(24).process(grey_photo(1), upcoming);
  CHECK(machine.latest_upcoming == 0);
  CHECK(machine.latest_batch == 16);
  CHECK(moves.take().empty());

  Session(pipeline(), {.memory = {.frugal = true}}).process(grey_photo(1), upcoming);
  CHECK(machine.latest_upcoming == 0);
}

TEST_CASE_FIXTURE(TwoModels, "the check takes models in turn when they do not fit together") {
  machine.capacity = 11;
  CHECK(session().process(grey_photo(1)).get<Number>("a").value == 7);
  machine.capacity = 9;
  CHECK_THROWS_WITH_AS(pipeline(), doctest::Contains("a: loading it needs more memory than the "), OutOfMemory);
}

TEST_CASE("free memory is the least that the machine and each cgroup allow") {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:    4000 kB\nSwapFree:  1000 kB\n");
  CHECK(free_host_bytes(root.path()) == 5000 * 1024);

  SUBCASE("version 2, with the limit on a group further up") {
    root.write("proc/self/cgroup", "0::/plant.slice/velours:1.service\n");
    root.write("sys/fs/cgroup/plant.slice/velours:1.service/memory.max", "max\n");
    root.write("sys/fs/cgroup/plant.slice/memory.max", "3000000\n");
    root.write("sys/fs/cgroup/plant.slice/memory.current", "2900000\n");
    root.write("sys/fs/cgroup/plant.slice/memory.stat",
               "anon 2000000\nfile_mapped 100000\ninactive_file 600000\nactive_file 300000\n");
    CHECK(free_host_bytes(root.path()) == 900'000);
    root.write("sys/fs/cgroup/plant.slice/velours:1.service/memory.max", "500000\n");
    CHECK(free_host_bytes(root.path()) == 500'000);
  }
  SUBCASE("version 1, in a container that sees only its own group") {
    root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    CHECK(free_host_bytes(root.path()) == 5000 * 1024);
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1500000\n");
    root.write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 200000\n");
    CHECK(free_host_bytes(root.path()) == 700'000);
  }
}

}  // namespace
}  // namespace velours::test
