"""Writes `stored_0_1_0.zip`: a folder of results and a fine-tuned model set, both from simulated pictures.

It must run with release 0.1.0 on the path: `PYTHONPATH=CHECKOUT_OF_0.1.0 python write_stored_0_1_0.py`.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Options, Pin
from CIMTAnalysisLib.report import write_results
from CIMTAnalysisLib.simulation import simulate_clip


def write_tracings(folder):
    for name in ("images", "CF", "LIMA-Profiles/Manual-A1"):
        (folder / name).mkdir(parents=True)
    for seed in range(3):
        simulated = simulate_clip(seed, 1, (420, 380), bulb_side=0)
        Image.fromarray(simulated.clip.frames[0]).save(folder / f"images/{seed}.png")
        (folder / f"CF/{seed}_CF.txt").write_text("0.06")
        for name, curve in (("LI", simulated.wall(0).li_px), ("MA", simulated.wall(0).ma_px)):
            np.savetxt(folder / f"LIMA-Profiles/Manual-A1/{seed}-{name}.txt", curve[80:260:5] + 1)


def write_stored():
    write_tracings(Path("traced"))
    main(["train", "traced", "--out", "tuned", "--steps", "10", "--jobs", "1"])
    shutil.copy("traced/images/0.png", "still.png")
    shutil.rmtree("traced")
    Path("empty.avi").touch()
    main(["analyze", "still.png", "empty.avi", "--spacing", "0.06", "--models", "tuned", "--out", "results"])

    loop = simulate_clip(5, 30, (420, 380), frame_rate_hz=12, ecg=False, bulb_side=0, plaque=True).clip
    analyzer = Analyzer(loop, Options(blood_pressure_mmhg=(120, 80), every_frame=True))
    frame = analyzer.run().frames[0]
    x, y = frame.ma_px[20]
    write_results("results", [(analyzer.run(Corrections(pins=(Pin(frame.index, Interface.MA, (x, y + 4)),))), loop)])
    # Fine-tuning copies these from the release's default set, which the repository still holds.
    for path in (*Path("tuned").glob("frames.*"), *Path("tuned").glob("roi.*"), *Path("results").glob("*.png")):
        path.unlink()


if __name__ == "__main__":
    assert __version__ == "0.1.0"
    archive = str(Path(__file__).resolve().with_name("stored_0_1_0"))
    with TemporaryDirectory() as name, chdir(name):
        write_stored()
        shutil.make_archive(archive, "zip", name)
