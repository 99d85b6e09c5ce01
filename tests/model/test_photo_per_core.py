"""On the CPU, an R-CNN searches upcoming photos along with the present one."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator

import velours as library


@pytest.fixture(autouse=True, params=[2, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.fixture
def frames(scenes):
    return [np.array(Image.open(file)) for file in sorted(scenes.glob("*.jpg"))[:4]]


@pytest.fixture(scope="module")
def detect(example):
    return {"type": "mask_detect", "model": example / "models/detector.pt"}


def objects_in(results, step="detect"):
    return [(one.class_name, one.score, tuple(one.box), one.mask.area) for one in results[step]]


def session_of(**steps):
    return library.Session(library.Pipeline(steps), device="cpu")


def was_searched_ahead(session, frames):
    """The second frame is wiped between the calls, which only a search that came before cannot notice."""
    expected = objects_in(session.process(frames[1]))
    photos = [library.Photo(frame) for frame in frames]
    session.process(photos[0], upcoming=photos[1:])
    frames[1][:] = 0
    found = objects_in(session.process(photos[1]))
    assert objects_in(session.process(frames[1])) != expected
    return found == expected


def test_each_step_gets_the_very_bits_of_one_photo_at_a_time(detect, frames, tmp_path):
    session = session_of(detect=detect, few=detect | {"max_objects": 1})
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    sources = [*frames, frames[0][:, :300].copy(), *frames, tmp_path / "broken.jpg", *frames[:3]]
    photos = [library.Photo(source) for source in sources]
    for number, photo in enumerate(photos):
        if number == 9:
            with pytest.raises(library.PhotoError):
                session.process(photo, upcoming=photos[number + 1 :])
            continue
        found = session.process(photo, upcoming=photos[number + 1 :])
        expected = session_of(detect=detect).process(sources[number])
        assert objects_in(found) == objects_in(expected) != []
        assert [one.mask for one in found["detect"]] == [one.mask for one in expected["detect"]]
        assert objects_in(found, "few") == objects_in(expected)[:1]


def test_upcoming_photos_are_searched_ahead(detect, frames):
    assert was_searched_ahead(session_of(detect=detect), frames)


def test_a_network_whose_sums_libtorch_may_split_across_threads_is_left_alone(frames, tmp_path):
    torch.manual_seed(0)
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 16, 16), torch.nn.GroupNorm(2, 16))
    backbone.out_channels = 16
    anchors = AnchorGenerator(((32,),), ((1.0,),))
    model = FasterRCNN(backbone, 2, 64, 128, rpn_anchor_generator=anchors, box_score_thresh=0.0)
    torch.jit.script(model.eval()).save(tmp_path / "model.pt")
    session = session_of(detect={"type": "box_detect", "model": tmp_path / "model.pt", "classes": ["can"]})
    assert not was_searched_ahead(session, frames)
