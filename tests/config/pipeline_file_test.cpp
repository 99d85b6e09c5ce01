#include <locale>

#include "support/files.hpp"
#include "support/mistakes.hpp"

using namespace velours;
using namespace velours::test;

namespace {

/// The first step's parameters, or what is wrong with the text.
std::string params_of(std::string_view yaml) {
  try {
    const PipelineSpec spec = parse_pipeline(yaml, "p.yaml");
    return spec.diagnostics.empty() ? spec.steps.at(0).params.describe() : spec.diagnostics.front().text();
  } catch (const InvalidPipeline& invalid) {
    return invalid.what();
  }
}

std::string checked(std::string_view yaml, const std::vector<std::string>& settings = {}) {
  PipelineSpec spec = parse_pipeline(yaml, "p.yaml");
  for (const std::string& setting : settings) override_setting(spec, setting);
  return mistakes(spec, standard_registry());
}

}  // namespace

TEST_CASE("a file with a byte order mark and CRLF reads like a clean one") {
  const Scratch scratch;
  const PipelineSpec spec =
      read_pipeline(scratch.write("p.yaml", "\xEF\xBB\xBFsteps:\r\n  a:\r\n    type: crop\r\n    x: é\r\n"));
  CHECK(spec.steps.at(0).type.text() == "crop");
  CHECK(spec.steps.at(0).params["x"].text() == "é");
  CHECK(spec.steps.at(0).params["x"].where().line == 4);
  CHECK_THROWS_WITH(read_pipeline(scratch.write("wide.yaml", std::string("\xFF\xFEs\0t\0", 6))),
                    doctest::Contains("save it as UTF-8"));
  CHECK_THROWS_AS(read_pipeline(scratch / "absent.yaml"), InvalidPipeline);
}

TEST_CASE("lines may end in CR alone, and another encoding is named with its line") {
  const Scratch scratch;
  CHECK(params_of("# a lot\rsteps:\r  a:\r    x: 1\r    x: 2\r").starts_with("p.yaml:5: \"x\" is given twice"));
  CHECK_THROWS_WITH(read_pipeline(scratch.write("latin.yaml", "steps:\n  a:\n    x: m\xE9tal\n")),
                    doctest::Contains("line 3 is not UTF-8 text"));
}

TEST_CASE("a path on a Windows drive or share is called that") {
  for (const std::string path : {R"(C:\lots\a.json)", "d:/lots/a.json", R"(\\server\lots\a.json)"}) {
    CHECK_CONTAINS(checked("steps:\n  a:\n    type: load_coco\n    file: " + path), "is on a Windows drive or share");
  }
}

TEST_CASE("null, ~ and nothing mean no value, and a quoted null is text") {
  const PipelineSpec spec = parse_pipeline("steps:\n  a:\n    w: null\n    x: ~\n    y:\n    z: 'null'");
  const Setting& params = spec.steps.at(0).params;
  CHECK(!(params["w"] || params["x"] || params["y"]));
  CHECK(params["z"].text() == "null");
  CHECK_CONTAINS(checked("steps:\n  a: {type: priority_nms, priority: [metal, ~]}"), "found nothing");
  CHECK_CONTAINS(checked("steps:\n  a: {type: composition, limits: metal}"), "but found \"metal\"");
}

TEST_CASE("too many bytes or marks, and too long a key, are refused") {
  const Scratch scratch;
  const std::string yaml = "steps: {a: {x: 1}} #" + std::string(4 << 20, ' ');
  CHECK_CONTAINS(params_of(yaml), "larger than the limit of 4 MiB");
  CHECK_THROWS_WITH(read_pipeline(scratch.write("p.yaml", yaml)), doctest::Contains("larger than the limit of 4 MiB"));
  CHECK_CONTAINS(params_of("steps: " + std::string(500'000, '[')), "more than the limit of 500000 brackets");
  CHECK_CONTAINS(params_of("steps:\n  ? " + std::string(1025, 'a') + "\n  : {}"), "p.yaml:2: this key is longer than");
}

TEST_CASE("anchors and merges work, and a step's own keys win") {
  CHECK(params_of("steps:\n  a: {x: &list [1, 2], y: *list}") == "{x: [1, 2], y: [1, 2]}");
  const PipelineSpec spec =
      parse_pipeline("steps:\n  a: &base {type: crop, x: 1, y: 2}\n  b: {<<: *base, y: 3}\n---\n");
  CHECK(spec.steps.at(1).type.text() == "crop");
  CHECK(spec.steps.at(1).params.describe() == "{y: 3, x: 1}");
}

TEST_CASE("what yaml-cpp would pass over in silence is a mistake") {
  CHECK(params_of("steps:\n  a:\n    x: 1\n    x: 2") == "p.yaml:4: \"x\" is given twice; remove or rename one");
  CHECK_CONTAINS(params_of("steps:\n  a: {}\n  a: {}"), "p.yaml:3: \"a\" is given twice");
  CHECK_CONTAINS(params_of("steps:\n  a: {}\n---\nsteps:\n  b: {}"), "p.yaml:3: the document ends before this text");
  CHECK_CONTAINS(params_of("  steps:\n    a: {}\nb: {}"), "p.yaml:3: the document ends before this text");
  CHECK_CONTAINS(params_of("{steps: 1},"), "the document ends before this text");
  CHECK_CONTAINS(params_of("steps:\n  a: {}\nb:\n  type: crop"), "p.yaml:3: the step \"b\" must be indented");
  CHECK_CONTAINS(params_of("steps: detect"), "`steps` maps names to steps");
  CHECK_CONTAINS(params_of("steps:\n  - type: crop"), "with no dash");
  CHECK_CONTAINS(params_of("Steps:\n  a: {}"), "did you mean \"steps\"?");
  CHECK_CONTAINS(params_of(""), "this is not a pipeline");
}

TEST_CASE("syntax errors name their cause") {
  CHECK(params_of("steps:\n  a:\n\ttype: crop") == "p.yaml:3: this line is indented with a tab; use spaces");
  CHECK_CONTAINS(params_of("steps:\n  a:\n    model: \"models\\paper.pt\""),
                 "p.yaml:3: a backslash inside double quotes");
  CHECK_CONTAINS(params_of("steps:\n  a:\n    classes: [a, b\n  b: {}"), "has no ]");
  CHECK_CONTAINS(params_of("steps:\n  a:\n    type:\u00A0crop\n    x: 1"), "a no-break space");
  CHECK_CONTAINS(params_of("```yaml\nsteps: {}\n```"), "p.yaml:1: this line is Markdown");
}

TEST_CASE("loops, deep nesting and alias bombs are refused") {
  CHECK_CONTAINS(params_of("steps: &a [*a]"), "inside its own anchor");
  CHECK_CONTAINS(params_of("steps: " + std::string(100, '[') + std::string(100, ']')), "nested more than 32 deep");

  std::string bomb = "k0: &k0 [x, x, x, x, x, x, x, x, x, x]\n";
  std::string tower = "k0: &k0 []\n";
  for (int i = 1; i < 40; ++i) {
    const std::string alias = "*k" + std::to_string(i - 1) + ",";
    const std::string start = "k" + std::to_string(i) + ": &k" + std::to_string(i) + " [";
    tower.append(start).append(alias).append("]\n");
    bomb += start;
    for (int copy = 0; copy < 10; ++copy) bomb += alias;
    bomb += "]\n";
  }
  CHECK_CONTAINS(params_of(bomb), "more than 100000 values");
  CHECK_CONTAINS(params_of(tower), "nested more than 32 deep");
}

TEST_CASE("a decimal comma is never read as another number") {
  CHECK_CONTAINS(checked("steps:\n  c: {type: composition, limits: {metal: {max: 0,5}}}"),
                 "c.limits.metal: stray \"5\"; write decimals with a point, not a comma");
  CHECK_CONTAINS(checked("steps:\n  c: {type: crop, min_score: 0,5}"), "with a point, not a comma");
  CHECK_CONTAINS(checked("steps:\n  c: {type: crop, min_score: +-0}"), "expected a number");
}

TEST_CASE("numbers read the same under a German locale") {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  const double read = parse_pipeline("steps: {a: {max: 0.005}}").steps.at(0).params["max"].number();
  const std::string written = Setting(1234.5).text();
  std::locale::global(before);
  CHECK(read == 0.005);
  CHECK(written == "1234.5");
}

TEST_CASE("each of datou's step names gets ours as the hint") {
  for (const auto& [theirs, ours] :
       std::map<std::string, std::string>{{"crop_condition", "crop"},
                                          {"thcl", "classify"},
                                          {"merge_mask_thcl_custom", "merge_labels"},
                                          {"rle_unique_nms_with_priority", "priority_nms"},
                                          {"ventilate_hashtags_in_portfolio", "sort_by_class"},
                                          {"final", "composition"},
                                          {"send_mail_cod", "send_mail"},
                                          {"velours_tree", "tree"},
                                          {"split_time_score", "time_split"}}) {
    CHECK(checked("steps:\n  a:\n    type: " + theirs).ends_with("did you mean \"" + ours + "\"?"));
  }
}

TEST_CASE("--set replaces a parameter, or one entry of it") {
  PipelineSpec spec = parse_pipeline("steps: {a: {limits: {metal: {min: 0, max: 1}}, x: 1}}");
  override_setting(spec, "a.limits.metal.max=0.5%");
  override_setting(spec, "a.x=[b, c=d]");
  override_setting(spec, "a.in.instances=other");
  override_setting(spec, "a.title=Lot #12: late");
  CHECK(spec.diagnostics.empty());
  CHECK(spec.steps[0].params.describe() == "{limits: {metal: {min: 0, max: 0.5%}}, x: [b, c=d], title: Lot #12: late}");
  CHECK(spec.steps[0].inputs.describe() == "{instances: other}");

  const std::string messages = checked("steps: {unique: {type: priority_nms}}",
                                       {"iou=1", "unique.iou=", "uniqe.iou=1", "unique.iou=2", "unique.iou2=["});
  CHECK_CONTAINS(messages, "--set: expected STEP.PARAM=VALUE");
  CHECK_CONTAINS(messages, "but found \"unique.iou=\"");
  CHECK_CONTAINS(messages, "--set: unknown step \"uniqe\"; did you mean \"unique\"?");
  CHECK_CONTAINS(messages, "--set: unique.iou: expected a number from 0 to 1");
  CHECK_CONTAINS(messages, "--set: a [ on or above this line has no ]");
}
