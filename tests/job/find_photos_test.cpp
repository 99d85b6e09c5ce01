#include "velours/find_photos.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <initializer_list>

#include "support/files.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

namespace fs = std::filesystem;

struct Tree : test::Scratch {
  Tree(std::initializer_list<const char*> files) {
    for (const char* file : files) write(file, "");
  }
};

std::string names(const std::vector<fs::path>& arguments) {
  std::string list;
  for (const PhotoFile& photo : find_photos(arguments)) list += (list.empty() ? "" : " ") + photo.name;
  return list;
}

TEST_CASE("photos are found at any depth, in any letter case, and sorted by their bytes and numbers") {
  const Tree tree{"b.JPG",      "a/z.Png",           "a.jpeg",          "Z.tiff", "é.webp",
                  "phone.HEIC", "folder.jpg/10.bmp", "folder.jpg/9.bmp"};
  CHECK(names({tree.path()}) == "Z.tiff a.jpeg a/z.Png b.JPG folder.jpg/9.bmp folder.jpg/10.bmp phone.HEIC é.webp");
}

TEST_CASE("what is no photo of the lot is passed over") {
  const Tree tree{"x.jpg",          "._x.jpg",   ".git/y.jpg", "Thumbs.db",           "@eaDir/x.jpg/thumb.jpg",
                  "__MACOSX/x.jpg", "notes.txt", "x.jpg.part", "out/.velours-output", "out/crops/1.jpg"};
  REQUIRE(mkfifo((tree / "pipe.jpg").c_str(), 0600) == 0);
  CHECK(names({tree.path()}) == "x.jpg");
}

TEST_CASE("what is named directly is taken") {
  const Tree tree{"frame.dat", ".hidden/x.jpg", "out/.velours-output", "out/y.jpg"};
  CHECK(names({tree / "frame.dat"}) == "frame.dat");
  CHECK(names({tree / ".hidden"}) == "x.jpg");
  CHECK(names({tree / "out"}) == "y.jpg");
  CHECK(names({tree.path(), tree / "out"}) == "out/y.jpg");
}

TEST_CASE("names start from the deepest folder that holds all the arguments") {
  const Tree tree{"lot/a/x.jpg", "lot/ab/x.jpg", "lot/ab/deep/y.jpg"};
  CHECK(names({tree / "lot/a/"}) == "x.jpg");
  CHECK(names({tree / "lot/ab", tree / "lot/a"}) == "a/x.jpg ab/deep/y.jpg ab/x.jpg");
  CHECK(names({tree / "lot/a/x.jpg", tree / "lot/ab/x.jpg"}) == "a/x.jpg ab/x.jpg");
}

TEST_CASE("a photo has one path, however it is reached") {
  const Tree tree{"lot/x.jpg"};
  fs::create_directory_symlink("lot", tree / "today");
  fs::create_symlink("x.jpg", tree / "lot/latest.jpg");
  const auto photos = find_photos(
      std::vector{fs::relative(tree / "lot"), tree / "today", tree / "lot/../lot/./x.jpg", tree / "today/x.jpg"});
  REQUIRE(photos.size() == 1);
  CHECK(photos[0].path == tree / "lot/x.jpg");
  CHECK(photos[0].name == "x.jpg");
}

TEST_CASE("links are followed, and loops end") {
  const Tree tree{"lot/real/x.jpg", "elsewhere/y.jpg", "neighbour.jpg"};
  fs::create_directory_symlink("real", tree / "lot/alias");
  fs::create_directory_symlink("../elsewhere", tree / "lot/more");
  fs::create_directory_symlink("../lot", tree / "elsewhere/back");
  fs::create_directory_symlink("..", tree / "lot/up");
  fs::create_symlink("circle", tree / "lot/circle");
  CHECK(names({tree / "lot"}) == "more/y.jpg real/x.jpg");
  CHECK(find_photos(std::vector{tree / "lot"}).at(0).path == tree / "elsewhere/y.jpg");
}

TEST_CASE("a dangling link with a photo's name is listed, so that it fails by name") {
  const Tree tree{};
  fs::create_symlink("gone", tree / "x.jpg");
  fs::create_symlink("gone", tree / "folder");
  CHECK(names({tree.path()}) == "x.jpg");
  CHECK(names({tree / "x.jpg"}) == "x.jpg");
  CHECK_THROWS_AS(names({tree / "folder"}), Error);
}

TEST_CASE("finding no photo is no error, but a missing argument is") {
  const Tree tree{"notes.txt"};
  CHECK(names({tree.path()}).empty());
  CHECK(names({}).empty());
  CHECK_THROWS_WITH_AS(names({tree / "typo.jpg"}), doctest::Contains((tree / "typo.jpg").c_str()), Error);
  CHECK_THROWS_AS(names({""}), Error);
}

TEST_CASE("a folder that cannot be listed is an error" * doctest::skip(geteuid() == 0)) {
  const Tree tree{"locked/x.jpg"};
  fs::permissions(tree / "locked", fs::perms::none);
  CHECK_THROWS_WITH_AS(names({tree.path()}), doctest::Contains((tree / "locked").c_str()), Error);
  fs::permissions(tree / "locked", fs::perms::owner_all);
}

}  // namespace
}  // namespace velours
