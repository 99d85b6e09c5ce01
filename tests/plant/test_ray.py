"""velours.ray, on a cluster of this machine alone."""

import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support.sequence import expected_trails, take_photos, trail_pipeline, trails_in

import velours


@pytest.fixture(scope="module")
def ray(only_loopback):
    # Its sockets' paths must be short. Without that file it would ask a cloud's metadata service where it runs.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # which keeps it on loopback, on Linux too
        import ray

        import velours.ray  # noqa: F401

        assert ray.util.get_node_ip_address() == "127.0.0.1"
        ray.init(
            "local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=200_000_000, _temp_dir=home
        )
        yield ray
        ray.shutdown()


def witness_in(folder, dies_on):
    """A step that notes which process saw each photo, and kills the first that sees one of them."""

    @velours.step(version=1)
    def witness(photo: velours.Photo) -> None:
        (folder / f"{photo.name} {os.getpid()}").touch()
        if photo.name == dies_on and len(list(folder.glob(f"{dies_on} *"))) == 1:
            os.kill(os.getpid(), signal.SIGKILL)

    folder.mkdir()
    return witness


def test_two_workers_of_which_one_is_killed_give_the_files_of_one_machine(ray, example, scenes, figures, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for number, scene in enumerate(sorted(scenes.glob("*.jpg")) * 2):
        shutil.copy(scene, photos / scene.name.replace("synthetic", "ab"[number // 6]))
    (photos / "c-cut.jpg").write_bytes((photos / "a-001.jpg").read_bytes()[:9999])
    text = (example / "pipeline.yaml").read_text() + "  witness:\n    type: witness\n"

    def pipeline(name, dies_on=None):
        return velours.Pipeline.from_yaml(text, folder=example, steps=[witness_in(tmp_path / name, dies_on)])

    alone = velours.Job(pipeline("seen alone"), photos, tmp_path / "alone").run()
    dataset = ray.data.from_items([{"path": str(file)} for file in [*photos.iterdir(), photos / "a-001.jpg"]])
    job = velours.ray.Job(pipeline("seen", "b-002.jpg"), dataset, tmp_path / "out", workers=2, photos_per_order=2)
    status = job.run()
    assert status.lot == alone.lot and (status.lot.done, len(status.lot.failed)) == (12, 1)
    assert figures(tmp_path / "out") == figures(tmp_path / "alone")
    assert status.json["steps"].keys() == alone.json["steps"].keys()

    seen = [file.name.split() for file in (tmp_path / "seen").iterdir()]
    assert len([process for name, process in seen if name == "b-002.jpg"]) == 2
    processes = {int(process) for _, process in seen}
    assert len(processes) == 3 and os.getpid() not in processes

    (photos / "c-cut.jpg").unlink()
    progress = []
    velours.ray.Job(pipeline("seen again"), photos, tmp_path / "out").run(on_progress=progress.append)
    assert progress == [(0, 0, 12)]


def test_a_step_in_sequence_gives_the_values_of_one_run(ray, tmp_path):
    take_photos(tmp_path / "photos")
    velours.ray.Job(trail_pipeline(), tmp_path / "photos", tmp_path / "out", workers=2, photos_per_order=5).run()
    assert trails_in(tmp_path / "out") == expected_trails()


def test_a_worker_needs_no_password_and_one_with_other_steps_is_refused(ray, belt, server):
    _, file, photos, _, out = belt({f"{number}.png": {"metal": 3} for number in range(4)}, mail=server.step)
    pipeline = velours.Pipeline(file)  # the cluster started without the password
    text = file.read_text()
    file.write_text(text.replace('"type": "priority_nms"', '"type": "priority_nms", "iou": 0.9'))
    job = velours.ray.Job(pipeline, photos, out, workers=1)
    with server.running():
        with pytest.raises(velours.Error, match=r"a worker has another unique\.iou"):
            job.run()
        file.write_text(text)
        assert job.run().summaries["shares"].classes["metal"].area == 600
    assert len(server.inbox) == 1
    assert json.loads((out / "job.json").read_text())["state"] == "finished"


def test_mistakes_are_named(ray, belt):
    _, file, photos, _, out = belt({"a.png": {"metal": 3}})
    pipeline = velours.Pipeline(file)
    with pytest.raises(velours.InvalidArgument, match='a column "path"'):
        velours.ray.Job(pipeline, ray.data.range(3), out)
    with pytest.raises(velours.Error, match="the cluster has no GPU"):
        velours.ray.Job(pipeline, photos, out, device="cuda").run()
