#include "velours/output_folder.hpp"

#include <sys/resource.h>

#include <csignal>

#include "support/files.hpp"
#include "velours/error.hpp"

using namespace velours;
using namespace velours::test;
namespace fs = std::filesystem;

TEST_CASE("a file appears whole or not at all") {
  const Scratch scratch;
  OutputFolder folder(scratch.path());
  folder.write("a.txt", "old");
  auto file = folder.open("a.txt");
  file->append("new");
  CHECK(contents(scratch / "a.txt") == "old");

  SUBCASE("committed") {
    file->commit();
    CHECK(contents(scratch / "a.txt") == "new");
  }
  SUBCASE("abandoned") {
    file.reset();
    CHECK(contents(scratch / "a.txt") == "old");
  }
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a file with a gap is not committed, even if there is room again") {
  const Scratch scratch;
  const auto file = OutputFolder(scratch.path()).open("a.txt");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_THROWS_AS(file->append(std::string(1'000'000, 'a')), Error);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK_THROWS_AS(file->commit(), Error);
  CHECK(!fs::exists(scratch / "a.txt"));
}

TEST_CASE("no name leaves the folder, and no input is written over") {
  const Scratch scratch;
  const fs::path labels = scratch.write("out/labels.json", "precious");
  OutputFolder folder(scratch / "out", {scratch / "out/../out/labels.json"});
  for (const char* name : {"../x", "/x", "a/../../x", ""}) CHECK_THROWS_AS(folder.write(name, ""), Error);
  CHECK_THROWS_WITH(folder.write("labels.json", ""), doctest::Contains("would write over it"));
  folder.remove("labels.json");
  CHECK(contents(labels) == "precious");
  scratch.write("out/photos/a.jpg", "");
  CHECK_THROWS_WITH(folder.write("photos/b.jpg", ""), doctest::Contains("files that Velours did not write"));
}

TEST_CASE("removing a file takes the folders that it leaves empty") {
  const Scratch scratch;
  OutputFolder folder(scratch.path());
  folder.write("crops/metal/1.jpg", "");
  scratch.write("crops/notes.txt", "");
  folder.remove("crops/metal/1.jpg");
  CHECK(!fs::exists(scratch / "crops/metal"));
  CHECK(fs::exists(scratch / "crops/notes.txt"));
  folder.remove("crops/notes.txt");
  CHECK(fs::is_empty(scratch.path()));
}
