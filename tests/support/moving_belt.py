"""Photos of moving belts with their labels: synthetic ones with exact truth, and a real one."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np

import velours

START = datetime(2026, 6, 1, 6, tzinfo=UTC)
WIDTH, HEIGHT = 320, 180
COLOURS = {"metal": (205, 90, 70), "plastic": (70, 160, 215), "card": (200, 180, 120)}
TRACK = {"tracks": {"type": "track", "in": {"instances": "found"}}}
SHARES = {
    "unique": {"type": "priority_nms", "in": {"instances": "found"}},
    "shares": {"type": "composition", "in": {"instances": "unique"}},
}


@dataclass
class Shot:
    pixels: np.ndarray
    objects: list  # of (the true id, the class, a velours.Mask)
    time: datetime | None
    name: str = ""
    camera: str = ""

    def instances(self):
        found = [velours.Instance(n, kind, 1, mask.bounds, mask) for n, (_, kind, mask) in enumerate(self.objects, 1)]
        return velours.Instances(self.pixels.shape[1::-1], found)


@dataclass
class SyntheticBelt:
    """Ellipses and oblongs, some touching, on a belt that a camera may see turned and aslant, and between rails."""

    frames: float = 30
    objects_per_frame: float = 8
    seed: int = 0
    texture: float = 6
    degrees: float = 0
    tilt: tuple = (0, 0)
    rails: int = 0
    sizes: tuple = (6, 22)
    kinds: dict = field(default_factory=dict)
    margin = 200

    def __post_init__(self):
        random = self.random = np.random.default_rng(self.seed)
        shape = (HEIGHT + 2 * self.margin, round(self.frames * WIDTH) + 2 * self.margin)
        grain = cv2.resize(random.standard_normal((shape[0] // 6, shape[1] // 6), np.float32), shape[::-1])
        self.pixels = cv2.cvtColor((60 + self.texture * grain).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        self.owners = np.zeros(shape, np.uint16)
        self.seen = np.zeros(shape, np.uint8)
        for _ in range(round(self.frames * self.objects_per_frame)):
            self.drop(random.uniform(0, self.frames * WIDTH), random.uniform(0, HEIGHT), random.choice(list(COLOURS)))

    def drop(self, x, y, kind, sides=None):
        """It comes to rest against the objects that are there, unless they would hide much of it."""
        random, side = self.random, 2 * round(max(sides or self.sizes)) + 30
        shape = np.zeros((side, side), np.uint8)
        outline = ((side / 2, side / 2), 2 * random.uniform(*self.sizes, 2), random.uniform(0, 180))
        if sides:
            cv2.rectangle(shape, ((side - sides[0]) // 2, (side - sides[1]) // 2, *map(int, sides)), 1, -1)
        elif random.random() < 0.5:
            cv2.ellipse(shape, outline, 1, -1)
        else:
            cv2.fillPoly(shape, [cv2.boxPoints(outline).round().astype(np.int32)], 1)
        top, left = round(y + self.margin - side / 2), round(x + self.margin - side / 2)
        place = np.s_[top : top + side, left : left + side]
        free = (shape > 0) & (self.owners[place] == 0)
        if free.sum() < 0.75 * shape.sum():
            return
        number = len(self.kinds) + 1
        self.kinds[number] = str(kind)
        self.owners[place][free] = number
        self.pixels[place][free] = np.multiply(COLOURS[kind], random.uniform(0.7, 1.1))

    def shoot(self, steps, seconds=1):
        """One photo, and one after each of the belt's steps, which are in pixels."""
        places = np.cumsum([0, *steps])
        return [self.photograph(place, START + timedelta(seconds=n * seconds)) for n, place in enumerate(places)]

    def photograph(self, place, time):
        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        centred = np.array([[1, 0, -(WIDTH - 1) / 2], [0, 1, -(HEIGHT - 1) / 2], [0, 0, 1]])
        aslant = np.array([[1, 0, 0], [0, 1, 0], [self.tilt[0] / WIDTH, self.tilt[1] / HEIGHT, 1]])
        x, y = self.margin + (WIDTH - 1) / 2 + place, self.margin + (HEIGHT - 1) / 2
        to_belt = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ aslant @ centred
        left = round(place)  # only a part of a long belt is warped
        near = np.s_[:, left : left + WIDTH + 2 * self.margin]
        to_near = np.array([[1, 0, -left], [0, 1, 0], [0, 0, 1]]) @ to_belt

        def warp(image, interpolation):
            return cv2.warpPerspective(
                image[near], to_near, (WIDTH, HEIGHT), flags=cv2.WARP_INVERSE_MAP | interpolation
            )

        pixels, owners = warp(self.pixels, cv2.INTER_LINEAR), warp(self.owners, cv2.INTER_NEAREST)
        is_open = np.ones((HEIGHT, WIDTH), np.uint8)
        for rail in (np.s_[: self.rails], np.s_[HEIGHT - self.rails :]):
            pixels[rail] = np.where(np.arange(WIDTH) % 50 < 9, 40, 235)[:, None]  # with bolts
            owners[rail] = is_open[rail] = 0
        self.seen[near] |= cv2.warpPerspective(is_open, to_near, self.seen[near].shape[::-1], flags=cv2.INTER_NEAREST)
        lamp = np.linspace(0.85, 1.1, WIDTH, dtype=np.float32)[:, None]
        pixels = (
            (lamp * pixels + self.random.integers(-3, 4, (HEIGHT, WIDTH, 1), np.int8)).clip(0, 255).astype(np.uint8)
        )
        numbers = np.flatnonzero(np.bincount(owners.ravel())[1:]) + 1
        objects = [(int(number), self.kinds[number], velours.Mask.from_array(owners == number)) for number in numbers]
        return Shot(pixels, objects, time, f"{time.timestamp() * 1000:.0f}.png")

    def areas(self):
        """The pixels of each class, and of the bare belt, that any photo has shown."""
        pixels = np.bincount(self.owners[self.seen > 0], minlength=len(self.kinds) + 1)
        areas = Counter({"belt": int(pixels[0])})
        for number, kind in self.kinds.items():
            areas[kind] += int(pixels[number])
        return areas


def true_counts(shots):
    return Counter({number: kind for shot in shots for number, kind, _ in shot.objects}.values())


def lab_belt(data):
    """Its photos and their boxes by run, and the objects of each class that counts.json gives for all runs."""
    truth = json.loads((data / "belt-moving/counts.json").read_text())
    runs = {}
    for file in sorted(data.glob("belt-moving/*/images/*.jpg"), key=lambda file: file.name):
        pixels = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
        size = pixels.shape[1::-1]
        rows = np.fromstring((file.parents[1] / "labels" / f"{file.stem}.txt").read_text(), sep=" ").reshape(-1, 5)
        boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2]) * np.tile(size, 2)
        objects = [
            (None, truth["classes"][int(row[0])], box_mask(size, box)) for row, box in zip(rows, boxes, strict=True)
        ]
        time = datetime.fromtimestamp(int(file.name.split("_")[2][:13]) / 1000, UTC)
        runs.setdefault(file.name.split("_")[0], []).append(Shot(pixels, objects, time, file.name))
    totals = np.sum([run["objects"] for run in truth["runs"].values()], axis=0).tolist()
    return runs, dict(zip(truth["classes"], totals, strict=True))


def box_mask(size, box):
    x0, y0, x1, y1 = box
    return velours.Mask.from_polygons(size, [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]])


def labelled_pipeline(shots, steps, own_steps=()):
    """Its step `found` gives each photo's labels, by the photo's name."""
    by_name = {shot.name.rpartition("/")[2]: shot for shot in shots}
    classes = sorted({kind for shot in shots for _, kind, _ in shot.objects} | set(COLOURS))

    @velours.step(classes=classes, version=1)
    def labels(photo: velours.Photo) -> velours.Instances:
        return by_name[photo.name.rpartition("/")[2]].instances()

    return velours.Pipeline({"found": {"type": "labels"}} | steps, steps=[labels, *own_steps])


def run_live(shots, steps, folder=None):
    """Gives each photo's results, and the lot's."""
    session = velours.Session(labelled_pipeline(shots, steps), folder=folder)
    return [
        session.process(shot.pixels, shot.name, time=shot.time, camera=shot.camera) for shot in shots
    ], session.finish()


def composition_of(shots, **settings):
    return run_live(shots, SHARES | {"shares": SHARES["shares"] | settings})[1]["shares"]


def counts_in(composition):
    return {name: share.count for name, share in composition.classes.items() if share.count}


def changing_steps(frames, seed=0, fastest=150):
    """For a belt of so many frames that stops, starts and changes its speed."""
    random, steps = np.random.default_rng(seed), []
    while sum(steps) < frames * WIDTH:
        steps += [0] * random.integers(4) + list(
            random.uniform(3, fastest) * random.uniform(0.9, 1.1, random.integers(2, 8))
        )
    return np.array(steps)[np.cumsum(steps) < (frames - 1) * WIDTH].tolist()


def save(shots, folder):
    """As files. The pattern `epoch_ms` reads their times from their names."""
    for shot in shots:
        file = folder / shot.name
        file.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(file), shot.pixels[:, :, ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 1])
    return folder
