import numpy as np
import pytest
from PIL import Image

import velours


@pytest.fixture(scope="session")
def demo(example):
    return velours.Pipeline(example / "pipeline.yaml")


@pytest.fixture(scope="session")
def frames(scenes):
    """The synthetic scenes as small arrays."""
    return [np.asarray(Image.open(file).resize((768, 432))) for file in sorted(scenes.glob("*.jpg"))]
