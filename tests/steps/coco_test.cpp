#include <nlohmann/json.hpp>

#include "steps/rig.hpp"
#include "support/files.hpp"

using namespace velours;
using namespace velours::test;
using nlohmann::json;

namespace {

json data_set(const std::vector<std::string>& files, const json& annotations = json::array()) {
  json images = json::array();
  for (const std::string& file : files) {
    images.push_back({{"id", images.size()}, {"file_name", file}, {"width", 10}, {"height", 5}});
  }
  return {{"images", images}, {"categories", {{{"id", 7}, {"name", "metal"}}}}, {"annotations", annotations}};
}

json annotation(const json& fields, int image = 0) {
  json all{{"image_id", image}, {"category_id", 7}};
  all.update(fields);
  return all;
}

struct Loader {
  Scratch scratch;
  PipelineSpec spec;
  StepSpec& step = spec.add("labels", "load_coco");

  explicit Loader(const json& document) { step.set("file", scratch.write("labels.json", document.dump())); }

  std::vector<Instance> of(const std::string& name, Size size = {10, 5}) {
    return Session({spec, standard_registry()}).process(gradient_photo(name, size)).get<Instances>("labels").items;
  }
};

}  // namespace

TEST_CASE("load_coco reads every form of shape") {
  const json square{2, 1, 6, 1, 6, 3, 2, 3};
  const Mask expected = Mask::from_rect({10, 5}, {2, 1, 6, 3});
  Loader loader(data_set(
      {"a.jpg"}, {annotation({{"segmentation", {square}}}), annotation({{"segmentation", square}, {"score", 0.25}}),
                  annotation({{"segmentation", {{"size", {5, 10}}, {"counts", {11, 2, 3, 2, 3, 2, 3, 2, 22}}}}}),
                  annotation({{"segmentation", json::array()}, {"bbox", {2, 1, 4, 2}}, {"image_id", "0"}})}));
  const auto items = loader.of("a.jpg");
  CHECK(each(items, &Instance::mask) == std::vector(4, expected));
  CHECK(each(items, &Instance::box) == std::vector(4, Box{2, 1, 6, 3}));
  CHECK(each(items, &Instance::score) == std::vector{1.0F, 0.25F, 1.0F, 1.0F});
  loader.step.set("min_score", 0.5);
  CHECK(loader.of("a.jpg").size() == 3);
}

TEST_CASE("load_coco reads polygons as lists of points, and an empty one as the box") {
  for (const char* shape : {"[[2,1],[6,1],[6,3],[2,3]]", "[[[2,1],[6,1],[6,3],[2,3]]]", "[[]]"}) {
    CAPTURE(shape);
    Loader loader(
        data_set({"a.jpg"}, json::array({annotation({{"segmentation", json::parse(shape)}, {"bbox", {2, 1, 4, 2}}})})));
    CHECK(loader.of("a.jpg").at(0).mask == Mask::from_rect({10, 5}, {2, 1, 6, 3}));
  }
}

TEST_CASE("load_coco matches by file name, and by folder where it must") {
  json annotations = json::array();
  for (int image = 0; image < 3; ++image) annotations.push_back(annotation({{"bbox", {image, 0, 1, 1}}}, image));
  Loader loader(data_set({"C:\\shots\\A.JPG", "monday/b.jpg", "tuesday/b.jpg", "old/empty.jpg"}, annotations));
  CHECK(loader.of("a.jpg").at(0).box.x0 == 0);
  CHECK(loader.of("week/tuesday/b.jpg").at(0).box.x0 == 2);
  CHECK(loader.of("moved/empty.jpg").empty());
  loader.scratch.write("old/empty.jpg", "a namesake");
  CHECK_THROWS_WITH(loader.of("moved/empty.jpg"), doctest::Contains("does not list this photo"));
  CHECK_THROWS_WITH_AS(loader.of("b.jpg"), doctest::Contains("could be this photo"), PhotoError);
  CHECK_THROWS_WITH_AS(loader.of("c.jpg"), "labels: labels.json does not list this photo", PhotoError);
  CHECK_THROWS_WITH_AS(loader.of("a.jpg", {5, 10}), doctest::Contains("no EXIF orientation says which way"),
                       PhotoError);
}

TEST_CASE("accents that are encoded in another way are named as the cause") {
  json document = data_set({"cafe\u0301.jpg"});
  document["categories"][0]["name"] = "me\u0301tal";
  Loader loader(document);
  CHECK_THROWS_WITH(loader.of("café.jpg"), doctest::Contains("encodes the accents of this photo's name"));
  CHECK_THROWS_WITH(loader.of("thé.jpg"), doctest::Contains("does not list this photo"));
  loader.spec.add("unique", "priority_nms").in("instances", "labels").set("priority", "métal");
  CHECK_CONTAINS(mistakes(loader.spec, standard_registry()), "encodes its accents in another way");
}

TEST_CASE("load_coco reads every spelling of iscrowd, and boxes drawn backwards") {
  json annotations = json::array();
  for (const json& crowd : json{1, "1", true, "True", 0, "0", false, "false"}) {
    annotations.push_back(annotation({{"bbox", {6, 3, -4, -2}}, {"iscrowd", crowd}}));
  }
  const auto items = Loader(data_set({"a.jpg"}, annotations)).of("a.jpg");
  for (std::size_t i = 0; i < 8; ++i) CHECK(items.at(i).crowd == (i < 4));
  CHECK(items.at(0).mask == Mask::from_rect({10, 5}, {2, 1, 6, 3}));
}

TEST_CASE("a list of results takes its names from an index") {
  Loader loader(json::array({annotation({{"bbox", {0, 0, 1, 1}}, {"score", 0.5}})}));
  CHECK_CONTAINS(mistakes(loader.spec, standard_registry()), "set `index`");
  loader.step.set("index", loader.scratch.write("index.json", "\xEF\xBB\xBF" + data_set({"a.jpg"}).dump(1)));
  CHECK(loader.of("a.jpg").at(0).class_name == "metal");
}

TEST_CASE("a malformed COCO file is a mistake of the pipeline, with the entry") {
  const auto mistake = [](const json& fields) {
    return mistakes(Loader(data_set({"a.jpg"}, json::array({annotation(fields)}))).spec, standard_registry());
  };
  CHECK_CONTAINS(mistake({{"id", 1}}), "labels.json: entry 1 of its annotations: it has no \"bbox\"");
  CHECK_CONTAINS(mistake({{"bbox", {0, 0, 1, 1}}, {"category_id", 8}}), "its category_id \"8\" is not in the file");
  CHECK_CONTAINS(mistake({{"bbox", {0, 0, 1, 1}}, {"score", 87}}), "its score is 87");
  CHECK_CONTAINS(mistake({{"segmentation", {{"size", {10, 5}}, {"counts", {50}}}}}), "its mask is 5×10");
  CHECK_CONTAINS(mistake({{"segmentation", {{"size", {5, 10}}, {"counts", {49}}}}}), "entry 1 of its annotations");
  CHECK_CONTAINS(mistake({{"segmentation", {{0.1, 0.1, 0.9, 0.1, 0.5, 0.9}}}}), "COCO's are in pixels");
  CHECK_CONTAINS(mistake({{"bbox", {0.1, 0.1, 0.5, 0.5}}}), "COCO's are in pixels");
  CHECK_CONTAINS(mistake({{"segmentation", {{2, 1}}}}), "no polygon of three or more points");
  CHECK_CONTAINS(mistake({{"segmentation", {{1, 2, 3}}}}), "an x without a y");
}

TEST_CASE("save_coco numbers from 1, escapes its strings, and is read back exactly") {
  const json with_backslash{{"size", {5, 10}}, {"counts", {44, 6}}};
  Loader loader(data_set({"a.jpg"}, json::array({annotation({{"segmentation", with_backslash}})})));
  StepSpec& save = loader.spec.add("saved", "save_coco").in("instances", "labels");
  SUBCASE("as RLE") {}
  SUBCASE("as polygons") { save.set("segmentation", "polygons"); }

  Session session({loader.spec, standard_registry()}, {.folder = loader.scratch.path()});
  const Mask mask = session.process(gradient_photo("a.jpg", {10, 5})).get<Instances>("labels").items.at(0).mask;
  session.finish();
  const json saved = json::parse(contents(loader.scratch / "saved.json"));
  CHECK(to_coco_string(mask).find('\\') != std::string::npos);
  CHECK(saved["annotations"][0]["id"] == 1);
  CHECK(saved["annotations"][0]["area"] == 6);
  CHECK(saved["annotations"][0]["iscrowd"] == 0);
  CHECK(Loader(saved).of("a.jpg").at(0).mask == mask);
}
