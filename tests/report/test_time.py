"""time_split, against Python's zoneinfo."""

import csv
import io
import os
import random
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from PIL import ExifTags, Image

import velours as library
from velours._library import NATIVE

MIX = {"metal": 2, "paper": 18}
PARIS = ZoneInfo("Europe/Paris")


def split(zone="Europe/Paris", **settings):
    return {"type": "time_split", "in": {"composition": "shares"}, "zone": zone, **settings}


def at_epochs(moments):
    return {f"cam_{round(moment.timestamp() * 1000)}.png": MIX for moment in moments}


def exif(time, offset=None):
    tags = Image.Exif()
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: time} | (
        {ExifTags.Base.OffsetTimeOriginal: offset} if offset else {}
    )
    return tags.tobytes()


def counts(slices):
    return {one["name"]: one["photos"]["done"] for one in slices["slices"]}


def every(minutes, first, count):
    return [first.astimezone(UTC) + timedelta(minutes=minutes * i) for i in range(count)]


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Paris", "2026-03-29"),
        ("Europe/Paris", "2026-10-25"),
        ("America/Santiago", "2026-09-06"),  # skips midnight
        ("Australia/Lord_Howe", "2026-04-05"),  # moves by half an hour
        ("Asia/Kathmandu", "2026-01-01"),
    ],
)
def test_hours_and_days_follow_the_zone(velours, belt, written, zone, day):
    chance = random.Random(0)
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
    moments = [moment + timedelta(seconds=chance.randrange(600)) for moment in every(20, start, 200)]
    steps = {name: split(zone, every=name, name_pattern="epoch_ms") for name in ("hour", "day")}
    velours(*belt(at_epochs(moments), **steps))

    local = [moment.astimezone(ZoneInfo(zone)) for moment in moments]
    assert counts(written("day")) == Counter(str(moment.date()) for moment in local)
    hours = written("hour")["slices"]
    by_hour = Counter((moment.date(), moment.hour, moment.utcoffset()) for moment in local)
    assert [one["photos"]["done"] for one in hours] == list(by_hour.values())
    for slices in (hours, written("day")["slices"]):
        assert [one["start"] for one in slices[1:]] == [one["end"] for one in slices[:-1]]
        assert len({one["name"] for one in slices}) == len(slices)
        for one in slices:
            first, end = (datetime.fromisoformat(one[edge]) for edge in ("start", "end"))
            assert one["start"] == first.astimezone(ZoneInfo(zone)).isoformat()
            assert one["photos"]["done"] == sum(first <= moment < end for moment in moments)


def test_a_packages_own_zones_stand_in_for_the_systems(velours, belt, written, tmp_path):
    command = belt(at_epochs(every(60, datetime(2026, 3, 28, 20, tzinfo=UTC), 8)), days=split(name_pattern="epoch_ms"))
    velours(*command)
    expected = written("days")

    (tmp_path / "lib").mkdir()
    packaged = {"LD_PRELOAD": shutil.copy(NATIVE / "libvelours.so.1", tmp_path / "lib"), "TZDIR": tmp_path / "none"}
    assert "no time zones" in velours(*command, env=os.environ | packaged, status=2).stderr
    (tmp_path / "share/velours").mkdir(parents=True)
    (tmp_path / "share/velours/zoneinfo").symlink_to(os.environ["TZDIR"])
    velours(*command, "--restart", env=os.environ | packaged)
    assert written("days") == expected


@pytest.mark.parametrize(("day", "hours"), [("2026-03-28", 7), ("2026-06-01", 8), ("2026-10-24", 9)])
def test_a_night_shift_passes_midnight_and_the_change_of_the_clocks(velours, belt, written, day, hours):
    moments = every(60, datetime.fromisoformat(f"{day}T14:30").replace(tzinfo=PARIS), 8 + hours + 2)
    shifts = {"night": "22:00-06:00", "late": "2 pm to 10 pm"}
    velours(*belt(at_epochs(moments), split=split(shifts=shifts, name_pattern="epoch_ms")))
    assert counts(written("split")) == {f"{day} late": 8, f"{day} night": hours, "unassigned": 2}


def test_each_slice_has_its_verdict_and_gaps_show(velours, belt, written, tmp_path):
    photos = {}
    for hour, metal in {6: 1, 7: 30, 10: 1}.items():
        photos |= {f"20260601_{hour:02}{minute:02}.png": {"metal": metal, "paper": 60} for minute in range(40)}
    photos["20260601_1100.png"] = {"metal": 6, "paper": 60}
    steps = {"shares": {"limits": {"metal": {"max": "10%"}}}, "split": split(name_pattern="%Y%m%d_%H%M")}
    command = belt(photos, **steps, report={"in": {"composition": "shares", "slices": "split"}})
    assert "2026-06-01 07:00" in velours(*command).stdout

    slices = written("split")["slices"]
    assert [(one["kind"], one["start"][11:16], one["end"][11:16], one["verdict"]) for one in slices] == [
        ("period", "06:00", "07:00", "pass"),
        ("period", "07:00", "08:00", "fail"),
        ("gap", "08:00", "10:00", "inconclusive"),
        ("period", "10:00", "11:00", "pass"),
        ("period", "11:00", "12:00", "inconclusive"),
    ]
    assert slices[0]["longest_pause_seconds"] == 21 * 60
    assert sum(one["area"] for one in slices) == written("shares")["area"]
    rows = [row for row in csv.DictReader(io.StringIO((tmp_path / "out/split.csv").read_text())) if row["area_share"]]
    figures = [[float(row[key]) for key in ("area_share", "area_low", "area_high")] for row in rows]
    assert figures == [
        [share["area_share"], *share["area_interval"]]
        for one in slices
        for share in one["classes"].values()
        if one["area"]
    ]
    page = (tmp_path / "out/report.html").read_text()
    assert all(text in page for text in ("Out of limits: 2026-06-01 07:00.", "no photo for 21 min", "08:00 to 10:00"))

    (tmp_path / "photos/20260601_1005.png").write_bytes(b"")
    velours(*command, status=3)
    assert [one["verdict"] for one in written("split")["slices"]][::3] == ["pass", "inconclusive"]


def test_times_come_from_exif_in_any_format_and_never_from_the_files_date(velours, belt, written, tmp_path):
    tags = {f"a.{kind}": exif("2026:06:01 06:10:00") for kind in ("jpg", "png", "webp", "tif")}
    tags |= {"b.jpg": exif("2026:06:01 06:10:00", "+01:00"), "c.jpg": exif("0000:00:00 00:00:00")}
    command = belt(dict.fromkeys([*tags, "d.jpg"], MIX), exif=tags, split=split())
    for _ in ("from the photos", "from the record"):
        velours(*command)
        assert counts(written("split")) == {"2026-06-01 06:00": 4, "2026-06-01 07:00": 1, "undated": 2}
        assert written("split")["undated_photos"] == ["c.jpg", "d.jpg"]

    (tmp_path / "photos/a.z.jpg").write_bytes(b"")
    velours(*command, status=3)
    assert [one["photos"]["failed"] for one in written("split")["slices"]] == [1, 1, 0], "it may belong with either"


def test_a_cameras_clock_that_goes_back_gives_two_hours(velours, belt, written):
    times = ["01:50", "02:10", "02:50", "02:05", "02:55", "03:05"]
    tags = {f"{number}.jpg": exif(f"2026:10:25 {time}:00") for number, time in enumerate(times)}
    velours(*belt(dict.fromkeys(tags, MIX), exif=tags, split=split()))
    assert list(counts(written("split")).values()) == [1, 2, 2, 1]
    assert "showed twice" in written("split")["remarks"][0]


def test_real_cameras_and_real_names(velours, pipeline, example, data, written, tmp_path):
    steps = {
        "detect": {"type": "mask_detect", "model": example / "models/detector.pt"},
        "unique": {"type": "priority_nms", "in": {"instances": "detect"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}},
        "split": split("UTC", every="1s", name_pattern="epoch_ms"),
    }
    frames = sorted((data / "belt-boxes/images").iterdir())[::8]
    velours("run", pipeline(**steps), data / "photo-formats/dated", *frames, "--out", tmp_path / "out")
    by_name = {datetime.fromtimestamp(int(frame.name.split("_")[2][:10]), UTC).strftime("%F %T") for frame in frames}
    assert by_name | {"2008-05-30 15:56:01", "2006-08-17 09:24:48"} <= set(counts(written("split")))
    assert "photo-formats/dated/PaintTool_sample.jpg" in written("split")["undated_photos"]


def test_a_hosts_time_goes_before_the_name(belt):
    name = "20200101_0000.png"
    session = library.Session(library.Pipeline(belt({name: MIX}, split=split(name_pattern="%Y%m%d_%H%M"))[1]))
    session.process(np.zeros((54, 96, 3), np.uint8), name=name, time=datetime(2026, 6, 1, 4, 30, tzinfo=UTC))
    assert counts(session.finish()["split"]) == {"2026-06-01 06:00": 1}


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("epoch_s", "cam7-1780288200123-1780288200.png", "06:30:00"),
        ("%s.%f", "1780288200.75.png", "06:30:00"),
        ("%y%m%d?%H%M%S", "IMG_260601-063059123.png", "06:30:59"),
        ("%Y-%m-%dT%H-%M%z", "2026-06-01t06-30Z.png", "08:30:00"),
        ("%Y/%m/%d/%H%M", "2026/06/01/0630.png", "06:30:00"),
        ("%Y%m%d%H%M", "202602300630.png", None),
        ("epoch_ms", "9999999999999.png", None),
    ],
)
def test_name_patterns(velours, belt, written, pattern, name, expected):
    velours(*belt({name: MIX}, split=split(every="1s", name_pattern=pattern)))
    assert list(counts(written("split"))) == [f"2026-06-01 {expected}" if expected else "undated"]


CLEAN_LOTS = "id,start,end\nA,2026-03-28 22:00,2026-03-29 06:00\nB,2026-03-29 06:00,2026-03-29 13:30\n"


@pytest.fixture
def lots(belt, tmp_path):
    moments = every(60, datetime(2026, 3, 28, 22, 10, tzinfo=PARIS), 16)

    def command(text, **settings):
        (tmp_path / "lots.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return belt(at_epochs(moments), split=split(lots="lots.csv", name_pattern="epoch_ms", **settings))

    return command


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_LOTS,
        "\ufeffLots of week 13;;\r\n;;\r\nID;Start;End\r\nB;29.03.2026 06:00;29.03.2026 13:30\r\n;;\r\n"
        "A;28.03.26 22:00:00;29.03.2026 6:00\r\n",
        'sep=,\n"End time","Supplier, town",Lot ID,"Start time"\n3/29/2026 6:00 AM,"a\n""b""",A,3/28/2026 10:00 PM\n'
        "3/29/26 1:30:00\u202fPM,, B ,3/29/2026 6 am\n",
        "lot\tdate\tfrom\tto\rA\t28/03/2026\t22h00\t06:00\rB\t29-Mar-26\t6:00\t13:30",
        "ID,Lot,Date,Start,End\n1,A,2026-03-28,1899-12-30 22:00,1899-12-30 6:00\n2,B,2026-03-29,6:00,13:30",
        "id;start;end\nA;46109,9166666667;46110,25\nB;46110,25;46110,5625\n",
        "id,start,end\nA,2026-03-28T21:00:00Z,2026-03-29T06:00:00.000+02:00\n"
        'B,"Sun, March 29, 2026, 6:00",2026/3/29 13:30\n',
        "id,start date,start time,end date,end time\nA,2026-03-28,22:00,2026-03-29,06:00\n"
        "B,2026-03-29,06:00,2026-03-29,13:30",
    ],
)
def test_lots_as_spreadsheets_save_them(velours, lots, written, text):
    velours(*lots(text))
    assert [(one["name"], one["start"], one["end"], one["photos"]["done"]) for one in written("split")["slices"]] == [
        ("A", "2026-03-28T22:00:00+01:00", "2026-03-29T06:00:00+02:00", 7),
        ("B", "2026-03-29T06:00:00+02:00", "2026-03-29T13:30:00+02:00", 8),
        ("unassigned", None, None, 1),
    ]


WHOLE = "A;28/03/2026 22:00;29/03/2026 06:00\nB;29/03/2026 06:00;29/03/2026 13:30\n"
ONE_DATE = "A;28/03/2026;22:00;06:00\nB;29/03/2026;06:00;13:30\n"
# The first lot lasts over a day, so it would come out wrong without the date of its end.
TWO_DATES = "A;27/03/2026;22:00;29/03/2026;06:00\nB;29/03/2026;06:00;29/03/2026;13:30\n"
NUMBERED = "1;A;28/03/2026 22:00;29/03/2026 06:00\n2;B;29/03/2026 06:00;29/03/2026 13:30\n"


@pytest.mark.parametrize(
    ("header", "rows", "settings"),
    [
        ("N° lot;Début;Fin", WHOLE, {}),
        ("NUMÉRO DE LOT;DÉBUT;FIN", WHOLE, {}),
        ("Lot;De\u0301but;Fin", WHOLE, {}),
        ("Lot;Date de début;Heure de début;Date de fin;Heure de fin", TWO_DATES, {}),
        ("Chargen-Nr.;Datum;Von;Bis", ONE_DATE, {}),
        ("Losnummer;Startdatum;Startzeit;Enddatum;Endzeit", TWO_DATES, {}),
        ("ID;Charge;Beginn;Ende", NUMBERED, {}),
        ("Lot;Datum;Start;Stop", ONE_DATE, {}),
        ("Nº de lote;Fecha;Hora de inicio;Hora final", ONE_DATE, {}),
        ("lote;fecha_de_inicio;hora_inicio;fecha_de_fin;hora_fin", TWO_DATES, {}),
        ("Lote;Fecha de inicio;Hora de inicio;Fecha de finalización;Hora de finalización", TWO_DATES, {}),
        ("Lot;Date début;Heure début;Date d'arrêt;Heure d'arrêt", TWO_DATES, {}),
        ("Lotto;Data d'inizio;Ora d'inizio;Data termine;Ora termine", TWO_DATES, {}),
        ("N. lotto;Data;Dalle;Alle", ONE_DATE, {}),
        ("Lotto;Data inizio;Ora inizio;Data fine;Ora fine", TWO_DATES, {}),
        ("Partijnummer;Begindatum;Begintijd;Einddatum;Eindtijd", TWO_DATES, {}),
        ("Partij;Van;Tot", WHOLE, {}),
        ("Charge;ID;Start;End", NUMBERED, {}),
        ("Партия;Начало;Конец", WHOLE, {"lots_columns": {"id": "Партия", "start": "Начало", "end": "Конец"}}),
        ("Lot;Bale 2;Start;End", NUMBERED, {"lots_columns": {"id": "bale 2"}}),
        ("Lot;D1;Start;D2;End", TWO_DATES, {"lots_columns": {"date": "D1", "end_date": "D2"}}),
        ("N° lot;Début;Fin", WHOLE, {"lots_encoding": "Windows-1252"}),
        ("N° lot;Début;Fin", WHOLE, {"lots_encoding": "utf-16"}),
    ],
)
def test_headings_in_other_languages_or_named_by_the_user(velours, lots, written, header, rows, settings):
    velours(*lots(f"{header}\n{rows}".encode(settings.get("lots_encoding", "utf-8")), **settings))
    assert [(one["name"], one["start"], one["end"]) for one in written("split")["slices"][:2]] == [
        ("A", f"2026-03-{27 if rows == TWO_DATES else 28}T22:00:00+01:00", "2026-03-29T06:00:00+02:00"),
        ("B", "2026-03-29T06:00:00+02:00", "2026-03-29T13:30:00+02:00"),
    ]


@pytest.mark.parametrize(
    ("header", "settings", "cause"),
    [
        (
            b"Week 13\nBale;Opened;Closed",
            {},
            'line 2 has "Bale", "Opened" and "Closed". Name yours, as in `lots_columns',
        ),
        (b"Lot;Start;End", {"lots_columns": {"date": "Jour"}}, 'line 1 has "Lot", "Start" and "End"'),
        (b"Lot;Beginn;Ende;ENDE", {}, 'line 1: two columns are called "Ende"'),
        (
            b"Lot;D\xe9but;Fin",
            {},
            "line 1 is not UTF-8 text; save the file as UTF-8, or name its encoding, as in `lots_e",
        ),
        (b"Lot;Start;End\n\x81", {"lots_encoding": "windows-1252"}, "line 2: this is not windows-1252 text"),
        (b"Lot;Start;End\n\x81", {"lots_encoding": "windows-1252//IGNORE"}, "line 2: this is not"),
        (b"Lot;Start;End", {"lots_encoding": "excel"}, 'unknown lots_encoding "excel"'),
    ],
)
def test_a_header_that_cannot_be_read_is_refused_with_the_remedy(velours, lots, header, settings, cause):
    assert cause in velours(*lots(header + b"\n" + WHOLE.encode(), **settings), status=2).stderr


@pytest.mark.parametrize(("ends", "key"), [("Closed;End time", "end_date"), ("End date;Closed", "end")])
def test_half_an_end_under_an_unknown_heading_is_not_passed_over(velours, lots, ends, key):
    text = f"Lot;Start date;Start time;{ends}\n{TWO_DATES}".encode()
    assert f"name it as `{key}` in `lots_columns`" in velours(*lots(text), status=2).stderr
    velours(*lots(text, lots_columns={key: "Closed"}))


def test_a_lot_of_the_same_day_without_photos_shows(velours, lots, written):
    velours(*lots(CLEAN_LOTS + "C,2026-03-29 20:00,2026-03-29 24:00\nD,2026-03-30 00:00,2026-03-30 06:00\n"))
    assert counts(written("split")) == {"A": 7, "B": 8, "C": 0, "unassigned": 1}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,3/4/2026 6:00,3/4/2026 7:00", "line 2: no date tells whether the day or the month comes first"),
        ("A,13/4/2026 6:00,4/14/2026 7:00", "line 2: the day should come first in every date"),
        ("A,2026-10-25 02:30,2026-10-25 06:00", "add +02:00 for the first time, or +01:00 for the second"),
        ("A,2026-03-29 02:30,2026-03-29 06:00", "skipped 2026-03-29T02:30"),
        ("A,2026-02-30 06:00,2026-03-01 06:00", 'the start "2026-02-30 06:00" is not a date and time'),
        ("A,2026-03-01 06:00,", "line 2: the end is missing"),
        ("A,2026-03-01,2026-03-02", "no time of day"),
        ("A,46109,46110", "no time of day"),
        ("A,06:00,07:00", "the start has no date"),
        ("A,2026-03-01 06:00,2026-03-01 05:00", "does not end after its start"),
        ("A,2026-03-01 06:00,08:00\nB,2026-03-01 07:59,09:00", 'line 3: the lot "B" starts before "A" ends'),
        ("A,2026-03-01 06:00,08:00\nA,2026-03-01 08:00,09:00", "also on line 2"),
        ('"A,2026-03-01 06:00,08:00', "never closed"),
        ("", "it lists no lot"),
    ],
)
def test_a_doubtful_lots_file_is_refused_with_the_cause(velours, lots, rows, cause):
    assert cause in velours(*lots(f"id,start,end\n{rows}\n"), status=2).stderr


def test_the_order_of_dates_can_be_set(velours, lots, written):
    velours(*lots("id,start,end\nA,1/2/2026 0:00,1/4/2026 0:00\n", date_order="day_first"))
    assert counts(written("split")) == {"A": 16}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"zone": "Europe/Pariss"}, "unknown time zone"),
        ({"zone": "localtime"}, "unknown time zone"),
        ({"every": "7h"}, "not a duration that divides a day"),
        ({"every": "15"}, "not a duration that divides a day"),
        ({"every": "1ms"}, "not a duration that divides a day"),
        ({"every": "1h", "shifts": {"a": "6:00-7:00"}}, "set one of"),
        ({"shifts": {"a": "22:00-06:30", "b": "06:00-14:00"}}, "overlap"),
        ({"shifts": {"a": "early"}}, "needs hours"),
        ({"name_pattern": "%Y%M%d_%H%M"}, "%m is the month"),
        ({"name_pattern": "%H%M%S"}, "the year, month, day"),
        ({"name_pattern": "%Y%"}, "is not a field"),
    ],
)
def test_the_check_refuses_wrong_settings(velours, belt, settings, cause):
    assert cause in velours(*belt({"a.png": MIX}, split=split(**settings)), status=2).stderr
