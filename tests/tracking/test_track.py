"""The step `track`, from a live session and in a job."""

import json
from collections import defaultdict
from dataclasses import replace

import pytest
from support.moving_belt import (
    HEIGHT,
    SHARES,
    TRACK,
    WIDTH,
    SyntheticBelt,
    changing_steps,
    labelled_pipeline,
    run_live,
    save,
    true_counts,
)

import velours


@pytest.fixture(scope="module")
def shots():
    return SyntheticBelt(frames=10, seed=5).shoot([0, *changing_steps(8, fastest=100), -50, -50, 60, 60])


def sightings_by_object(shots, steps=TRACK):
    objects = defaultdict(list)
    for shot, results in zip(shots, run_live(shots, steps)[0], strict=True):
        for (number, *_), instance in zip(shot.objects, results["tracks"], strict=True):
            objects[number].append((shot.name, instance))
    return objects


def test_each_object_has_one_id_of_its_own_and_its_best_view_is_whole(shots):
    objects = sightings_by_object(shots)
    ids = [{instance.track.id for _, instance in seen} for seen in objects.values()]
    assert sorted(map(list, ids)) == [[n + 1] for n in range(len(objects))]
    for seen in objects.values():
        assert [instance.track.sightings for _, instance in seen] == list(range(1, len(seen) + 1))
        boxes = {(photo, instance.id): instance.box for photo, instance in seen}
        whole = [view for view, (x0, y0, x1, y1) in boxes.items() if min(x0, y0, WIDTH - x1, HEIGHT - y1) > 4]
        track = seen[-1][1].track
        x0, y0, x1, y1 = boxes[track.best_photo, track.best_instance_id]
        assert not whole or min(x0, y0, WIDTH - x1, HEIGHT - y1) > 0


def test_the_class_is_voted():
    shots = SyntheticBelt(frames=8).shoot([50] * 40)
    misled = [
        replace(shot, objects=[(number, "metal", mask) for number, _, mask in shot.objects]) if n % 6 == 3 else shot
        for n, shot in enumerate(shots)
    ]
    truth = {number: kind for shot in shots for number, kind, _ in shot.objects}
    voted = {number: seen[-1][1].class_name for number, seen in sightings_by_object(misled).items() if len(seen) > 4}
    assert len(voted) > 40 and voted.items() <= truth.items()


def test_ids_are_unique_among_cameras_and_begin_again_with_each_lot(shots):
    session = velours.Session(labelled_pipeline(shots, TRACK))

    def ids(camera):
        return set(session.process(shots[0].pixels, shots[0].name, camera=camera)["tracks"].track_ids.tolist())

    left, right = ids("left"), ids("right")
    assert left and left.isdisjoint(right)
    session.finish()
    assert ids("right") == left


def test_tracks_pass_through_a_python_step_and_into_other_formats(shots):
    @velours.step(in_sequence=True)
    class FirstTwo:
        def run(self, instances: velours.Instances) -> velours.Instances:
            return instances[:2]

    steps = TRACK | {"two": {"type": "first_two", "in": {"instances": "tracks"}}}
    results = velours.Session(labelled_pipeline(shots, steps, [FirstTwo])).process(shots[0].pixels, shots[0].name)
    assert [one.track for one in results["two"]] == [velours.Track(n, 1, shots[0].name, n) for n in (1, 2)]
    assert (
        [one["track_id"] for one in results["two"].to_coco()]
        == results["two"].to_supervision().tracker_id.tolist()
        == [1, 2]
    )
    assert {one.track for one in results["found"]} == {None}


BEHIND_TRACK = {
    "unique": SHARES["unique"],
    "tracks": {"type": "track", "in": {"instances": "unique"}},
    "shares": {"type": "composition", "in": {"instances": "tracks"}, "limits": {"metal": {"max": "90%"}}},
    "saved": {"type": "save_coco", "in": {"instances": "tracks"}},
}


def test_a_job_saves_the_ids_and_follows_objects_into_the_next_folder(shots, tmp_path):
    in_folders = [replace(shot, name=f"{n // 20}/{shot.name}") for n, shot in enumerate(shots)]
    velours.Job(labelled_pipeline(shots, BEHIND_TRACK), save(in_folders, tmp_path / "photos"), tmp_path / "out").run()
    saved = json.loads((tmp_path / "out/saved.json").read_text())["annotations"]
    assert len({one["track_id"] for one in saved}) == true_counts(shots).total()
    classes = json.loads((tmp_path / "out/shares.json").read_text())["classes"]
    assert {kind: share["count"] for kind, share in classes.items()} == true_counts(shots)


@pytest.mark.parametrize(("departed", "verdict"), [("card", "pass"), ("metal", "inconclusive")])
def test_photos_that_have_left_are_weighed_behind_it(shots, tmp_path, departed, verdict):
    early = [replace(shot, objects=[(n, departed, mask) for n, _, mask in shot.objects]) for shot in shots[:25]]
    late = [replace(shot, objects=[(n, "card", mask) for n, _, mask in shot.objects]) for shot in shots[25:]]
    steps = BEHIND_TRACK | {"shares": BEHIND_TRACK["shares"] | {"limits": {"metal": {"max": "15%"}}}}
    job = velours.Job(labelled_pipeline(early + late, steps), save(early + late, tmp_path / "photos"), tmp_path / "out")
    job.run()
    for shot in early:
        (tmp_path / "photos" / shot.name).unlink()
    job.run()
    assert json.loads((tmp_path / "out/shares.json").read_text())["verdict"] == verdict
