import json
import os
import shutil


def test_10000_photos_take_the_memory_of_1000(lot, faulty, tmp_path):
    """Each folder repeats the same 100 file names, so that the label file does not grow with the lot."""
    run, file, originals, *_ = lot(
        {f"{i:02}.jpg": {"plastic" if i % 5 else "metal": 1 + i % 7, "paper": 5} for i in range(100)}
    )
    pipeline = json.loads(file.read_text())
    pipeline["steps"]["crops"]["min_score"] = {"metal": 0}
    pipeline["steps"]["instances"] = {"type": "save_coco", "in": {"instances": "unique"}}
    file.write_text(json.dumps(pipeline))
    folders = [shutil.copytree(originals, tmp_path / f"lot/{i:02}", copy_function=os.link) for i in range(100)]

    few, many = (faulty(run, file, *folders[:count], "--out", tmp_path / f"out{count}")() for count in (10, 100))
    assert few.output.startswith("1000 of 1000 photos done")
    assert many.output.startswith("10000 of 10000 photos done")
    assert len(list(tmp_path.glob("out100/sorted/metal/*.jpg"))) == 2000
    # What does grow is the list of photos, whose path objects take 48 bytes a part and the text twice.
    list_entry = 48 * len(folders[0].parts) + 2 * len(str(folders[0]))
    assert (many.peak_bytes - few.peak_bytes) / 9000 < list_entry + 700
