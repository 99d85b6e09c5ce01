"""draw_frames.py FOLDER: the synthetic scenes of belt.hpp, in a form that needs no codec."""

import sys
from pathlib import Path

from scenes import demo_scene

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for number in range(5):
    picture = demo_scene(0, number + 1).photograph((1920, 1080)).image
    (picture.crop((0, 0, 1501, 1080)) if number == 2 else picture).save(folder / f"{number}.ppm")
