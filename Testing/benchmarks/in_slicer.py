"""The module on Slicer's core: medians over freshly seeded clips. Painting the views is not included.

A correction is timed from the mouse button's release, or the click, to the new number in the panel.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import slicer
from gauges import ROUNDS, Laps, show, timed
from support.slicer_host import application, nodes, widgets

DRAGS = {
    "drag a curve point": ("ma", 8, 0, -0.2),
    "drag the bulb": ("bulb", 0, -1, 0),
    "drag the ROI": ("roi", 0, -1, 0),
}
START_UP_MS, BEYOND_API_MS, DRAG_MS, CORRECTION_MS = 50, 100, 50, 100


def run(folder, seed, full):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        start_ups_ms = [pool.submit(start_up_ms).result() for _ in range(ROUNDS)]
    show("the module's share of start-up", np.median(start_ups_ms), "ms", at_most=START_UP_MS)
    start_up_ms()
    module, laps = widgets.open_module(application.load_entry()), Laps()
    one_clip(module, folder, seed, Laps())  # The first also loads the networks.
    for step in range(ROUNDS):
        one_clip(module, folder, seed + step, laps)
    laps.show()


def start_up_ms():
    """It means something only once in a process."""
    widgets.install()
    return timed(start_up)[0]


def start_up():
    application.load_entry().CIMTAnalysis(SimpleNamespace())
    slicer.app.slots["startupCompleted()"][0]()


def one_clip(module, folder, seed, laps):
    # Not at the top of the file, where they would load before the start-up is timed.
    from inputs import cine

    from CIMTAnalysisLib import analyze, read_clip

    path, logic = cine(folder, seed), module.logic
    clip = read_clip(path)
    laps.time("Python API, on the clip in memory", analyze, clip)
    api_ms = laps.ms["Python API, on the clip in memory"][-1]
    loaders = {
        "a grey sequence": lambda: nodes.add_sequence(clip.frames, clip.spacing_mm),
        "a colour sequence": lambda: nodes.add_sequence(map(clip.colour, range(clip.frame_count)), clip.spacing_mm),
        "a clip from Open clip": lambda: logic.add_clip(clip),
    }
    for name, load in loaders.items():
        slicer.mrmlScene.Clear()
        name = f"logic class on {name}, beyond that"
        laps.time(name, logic.analyze, load(), at_most=BEYOND_API_MS, beyond_ms=api_ms)

    slicer.mrmlScene.Clear()
    node = laps.time("Open clip", logic.open_clip, path)
    module.loader.panel.clip.select(node)
    laps.time("the panel's Analyze button", module.ui.analyzeButton.click)
    analysis = logic.analysis(node)
    drags = {name: move for name, move in DRAGS.items() if move[0] != "bulb" or analysis.result.frames[0].bulb_px}
    for name, move in drags.items():
        drag(laps, name, analysis, *move, at_most=DRAG_MS)
        analysis.undo()
    laps.time("move an EUF", module.ui.laterButton.click, at_most=CORRECTION_MS)
    laps.time("undo", module.ui.undoButton.click, at_most=CORRECTION_MS)
    laps.time("logic class, every frame followed", lambda: logic.analyze(node, every_frame=True))
    for name, move in drags.items():
        drag(laps, f"  {name}", analysis, *move, at_most=DRAG_MS)
        laps.time("    and then the values of every frame", lambda: analysis.result)
    laps.time("  show another frame", analysis.image.go_to, analysis.image.frame + 2)


def drag(laps, name, analysis, role, at, x_mm, y_mm, at_most=None):
    node = analysis.markups.node_on(role, analysis.image.frame)
    node.SetNthControlPointPosition(at, *np.add(node.GetNthControlPointPosition(at), (x_mm, y_mm, 0)))
    steps = len(analysis.state.history)
    laps.time(name, node.InvokeEvent, node.PointEndInteractionEvent, at_most=at_most)
    assert len(analysis.state.history) == steps + 1
