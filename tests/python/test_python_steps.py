import os
import signal
import threading
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pytest
from PIL import Image

import velours
from velours import Instances, Photo

seen = []


@velours.data_type
@dataclass
class RowCount:
    rows: int


class Found(NamedTuple):
    instances: Instances
    count: RowCount


@velours.step(classes=lambda _, params: [params["material"]], disjoint=True)
def stripe(photo: Photo, material: str = "metal") -> Found:
    """Finds one object with as many rows as the photo's grey."""
    seen.append(photo.name)
    rows = int(photo.pixels[0, 0, 0])
    mask = velours.Mask.from_runs(photo.size, [[y, 0, 4] for y in range(rows)])
    return Found(Instances(photo.size, [velours.Instance(1, material, rows / rows, mask.bounds, mask)]), RowCount(rows))


@velours.step
class Total:
    def __init__(self, start: int = 0) -> None:
        self.rows = start

    def add(self, count: RowCount) -> None:
        self.rows += count.rows

    def finish(self, composition: velours.Composition, lot: velours.Lot, context: velours.Context) -> RowCount:
        context.write_file("total.txt", f"{self.rows} in {lot.done}: {composition.verdict}")
        return RowCount(self.rows)


STEPS = {
    "found": {"type": "stripe"},
    "shares": {"type": "composition", "in": {"instances": "found.instances"}, "limits": {"metal": {"min": 1}}},
    "total": {"type": "total", "in": {"count": "found.count", "composition": "shares"}, "start": 100},
}


def grey(level):
    return np.full((4, 4), level, np.uint8)


def pipeline_with(*own, **more):
    return velours.Pipeline(STEPS | more, steps=[stripe, Total, *own])


@pytest.fixture
def photos(tmp_path):
    seen.clear()
    (tmp_path / "photos").mkdir()
    for level in (1, 2, 3):
        Image.fromarray(grey(level)).save(tmp_path / f"photos/{level}.png")
    return tmp_path / "photos"


def test_annotations_make_a_schema_that_is_checked(tmp_path):
    @velours.step
    def sift(
        instances: Instances,
        labels: list[velours.Labels],
        table: Path,
        only: list[velours.ClassName],
        least: Annotated[int, velours.Range(1, 9), "In pixels."] = 2,
        scores: dict[str, velours.Fraction] | None = None,
        way: Literal["up", "down"] = "up",
    ) -> Instances:
        """Sifts."""
        assert (labels, table.read_text(), only, least, scores, way) == ([], "t", ["metal"], 2, {"a": 0.05}, "down")
        return instances[instances.areas > 4]

    schema = velours.schemas([sift])["sift"]
    assert (schema.help, [port.arity for port in schema.inputs]) == ("Sifts.", ["one", "any_number"])
    assert schema.params[2] == velours.Param("least", {"integer": [1, 9]}, "In pixels.", 2)

    wired = {"type": "sift", "in": {"instances": "found.instances"}}
    with pytest.raises(velours.InvalidPipeline) as invalid:
        pipeline_with(
            sift, s=wired | {"only": ["metl"], "least": 10}, c={"type": "composition", "in": {"instances": "s"}}
        )
    hints = ['"table" is missing', 'did you mean "metal"?', "from 1 to 9", "priority_nms"]
    assert all(hint in one.message for hint, one in zip(hints, invalid.value.diagnostics, strict=True))

    (tmp_path / "t").write_text("t")
    right = wired | {"table": tmp_path / "t", "only": "metal", "scores": {"a": "5%"}, "way": "DOWN"}
    session = velours.Session(pipeline_with(sift, s=right))
    assert [len(session.process(grey(level))["s"]) for level in (1, 2)] == [0, 1]


def test_a_step_that_cannot_work_is_refused_where_it_is_written():
    def no_annotation(instances) -> Instances: ...
    def no_return(instances: Instances): ...
    def odd_parameter(size: complex) -> None: ...

    for function in (no_annotation, no_return, odd_parameter, type("Empty", (), {})):
        with pytest.raises(velours.InvalidArgument):
            velours.step(function)

    @velours.step
    def no_classes(photo: Photo) -> Instances: ...

    with pytest.raises(velours.InvalidPipeline, match="must declare the classes"):
        velours.Pipeline({"a": {"type": "no_classes"}}, steps=[no_classes])


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda found: None, "a step cannot return NoneType"),
        (lambda found: RowCount(1), "takes instances, not row_count"),
        (lambda found: found.with_items([replace(found[0], class_name="glass")]), 'the class "glass"'),
        (lambda found: Instances((4, 5)), "4 wide and 5 high, but this one is 4 wide and 4 high"),
        (lambda found: found[0].mask | velours.Mask.from_array([[1]]), "(?s)Traceback.*in spoiler"),
        (lambda found: found.with_items([found[0], found[0]]), "two instances the id 1"),
        (lambda found: found.with_items([found[0], replace(found[0], id=2)]), "1 and 2 overlap"),
        (lambda found: found.with_items([replace(found[0], score=np.nan)]), "a score of nan"),
    ],
)
def test_a_wrong_output_fails_the_photo(spoil, expected):
    @velours.step(disjoint=True)
    def spoiler(instances: Instances) -> Instances:
        return spoil(instances)

    session = velours.Session(pipeline_with(spoiler, s={"type": "spoiler", "in": {"instances": "found.instances"}}))
    with pytest.raises(velours.PhotoError, match=expected):
        session.process(grey(1))


def test_python_steps_can_stand_in_for_each_built_in_kind():
    @velours.step
    def negative(photo: Photo) -> Photo:
        return Photo(255 - photo.pixels)

    @velours.step
    def blank(crops: velours.Crops) -> velours.Crops:
        return velours.Crops([replace(crop, rect=(0, 0, 4, 4)) for crop in crops])

    @velours.step(classes=["dark", "light"])
    class Judge:
        def run(self, crops: velours.Crops, photo: Photo) -> velours.Labels:
            light = np.array([crop.pixels(photo).mean() / 255 for crop in crops])
            return velours.Labels(["dark", "light"], [crop.instance_id for crop in crops], np.c_[1 - light, light])

    pipeline = pipeline_with(
        negative,
        blank,
        Judge,
        negative={"type": "negative"},
        crops={"type": "crop", "in": {"instances": "found.instances"}, "background": "blank"},
        whole={"type": "blank", "in": {"crops": "crops"}},
        judge={"type": "judge", "in": {"crops": "whole", "photo": "negative"}},
        merged={"type": "merge_labels", "in": {"instances": "found.instances", "labels": ["judge"]}},
    )
    (found,) = velours.Session(pipeline).process(grey(3))["merged"]
    assert found.opinions[1] == ("judge", "light", pytest.approx(252 / 255 * 3 / 4))


def test_an_exception_fails_that_photo_and_keeps_its_traceback(photos, tmp_path):
    session = velours.Session(pipeline_with())
    with pytest.raises(velours.PhotoError, match="found: ZeroDivisionError") as failure:
        session.process(grey(0))
    assert traceback.extract_tb(failure.value.__cause__.__traceback__)[-1].name == "stripe"
    session.process(grey(2))
    assert session.finish()["total"] == RowCount(102)

    Image.fromarray(grey(0)).save(photos / "0.png")
    velours.Job(pipeline_with(), photos, tmp_path / "out").run()
    status = velours.job_status(tmp_path / "out", steps=[stripe, Total])
    ((name, reason),) = status.lot.failed
    assert (name, status.lot.done, status.summaries["total"]) == ("0.png", 3, RowCount(106))
    assert "rows / rows" in reason
    assert (tmp_path / "out/total.txt").read_text() == "106 in 3: inconclusive"


def test_a_summary_that_fails_is_left_out_and_spoils_no_other():
    @velours.step
    class Brittle:
        def add(self, count: RowCount, photo: Photo) -> None:
            assert count.rows == 1, photo.name

        def finish(self) -> RowCount:
            return RowCount(0)

    session = velours.Session(pipeline_with(Brittle, a={"type": "brittle", "in": {"count": "found.count"}}))
    session.process(grey(1))
    with pytest.raises(velours.Error, match="a: AssertionError: frame 2"):
        session.process(grey(2))
    session.process(grey(3))
    lot = session.finish()
    assert (lot["total"], lot["shares"].json["photos"]["done"], "a" in lot) == (RowCount(106), 3, False)
    assert lot.warnings[0].startswith("a: left out")


def test_a_job_gives_all_that_its_summaries_do(photos, tmp_path):
    @velours.data_type
    class Chart:
        pass

    @velours.data_type
    @dataclass
    class Light:
        mean: float

    @velours.step
    def light(photo: Photo, prefix: str = "", most: float = np.inf) -> Light:
        return Light(min(most, photo.pixels.mean() + len(prefix)))

    @velours.step
    @dataclass
    class Plot:
        means: list[float] = field(default_factory=list)

        def add(self, light: Light) -> None:
            self.means.append(light.mean)

        def finish(self, context: velours.Context) -> Chart:
            context.warn(f"only {sum(self.means)}")
            return Chart()

    pipeline = pipeline_with(light, Plot, light={"type": "light"}, plot={"type": "plot", "in": {"light": "light"}})
    for _ in ("first", "replayed"):
        status = velours.Job(pipeline, photos, tmp_path / "out").run()
        assert isinstance(status.summaries["plot"], Chart)
        assert status.json["warnings"] == [{"file": "", "message": "plot: only 6.0"}]


def test_a_steps_version_follows_the_numbers_that_it_encloses():
    def version(rows):
        @velours.step
        def constant(photo: Photo) -> RowCount:
            return RowCount(rows)

        return constant.schema.version

    assert version(1) == version(1) != version(2)


def press_ctrl_c(_job):
    os.kill(os.getpid(), signal.SIGINT)


def cancel_from_a_thread(job):
    thread = threading.Thread(target=job.cancel)
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    ("stop", "raised"),
    [(press_ctrl_c, KeyboardInterrupt), (cancel_from_a_thread, velours.Cancelled), (lambda _: {}[0], KeyError)],
)
def test_a_stopped_job_resumes_with_its_python_values(photos, tmp_path, stop, raised):
    job = velours.Job(pipeline_with(), photos, tmp_path / "out")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(raised):
        job.run(on_progress=lambda progress: progress.worked == 2 and stop(job))
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert velours.job_status(tmp_path / "out").state == "stopped"
    assert job.run().summaries["total"] == RowCount(106)
    assert seen == ["1.png", "2.png", "3.png"]


def test_a_job_refuses_a_step_whose_code_changed(photos, tmp_path):
    def run_with(own):
        velours.Job(pipeline_with(own, extra={"type": "extra"}), photos, tmp_path / "out").run()

    def first():
        @velours.step
        def extra(photo: Photo) -> RowCount:
            return RowCount(1)

        return extra

    def commented():
        @velours.step
        def extra(photo: Photo) -> RowCount:
            return RowCount(1)  # the same code

        return extra

    @velours.step
    def extra(photo: Photo) -> RowCount:
        return RowCount((1, 2))

    run_with(first())
    run_with(commented())
    with pytest.raises(velours.Error, match="extra changed"):
        run_with(extra)
    with pytest.raises(velours.Error, match="would not come back from JSON"):
        velours.Job(pipeline_with(extra, extra={"type": "extra"}), photos, tmp_path / "other").run()
