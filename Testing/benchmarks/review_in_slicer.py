"""The Cohort tab on Slicer's core, from a key or click to the panel's answer, with the slice view drawn.

Every row is a copy of one cine, which is measured once.
"""

import time
from statistics import median

import psutil
import slicer
from gauges import MB, Laps, show
from inputs import cine, without_syncing
from support.cohorts import repeat_clip
from support.slicer_host import application, widgets
from support.slicer_host.panel_fixtures import click
from support.slicer_host.review_fixtures import Reader, keys, wait_until
from support.slicer_host.view import SliceView

WARM_UP_CLIPS = 4
LOOK_S = 1.0
"""The time that the reader spends on a clip, in which the next one is read."""


def run(folder, seed, full):
    row_count, clip_count = 10_000, 40 if full else 3 * WARM_UP_CLIPS
    with without_syncing():
        study = repeat_clip(folder / "review", cine(folder, seed), row_count)
    laps, memory_mb = Laps(), []
    view = SliceView(after_event=slicer.app.processEvents)
    module = widgets.open_module(application.load_entry())

    def drawn(name, work, *arguments, at_most=None):
        return laps.time(name, lambda: (work(*arguments), view.render())[0], at_most=at_most)

    reader = drawn(f"open a cohort of {row_count:,} rows", Reader, module.loader.panel, view, study, at_most=1000)
    drawn("start the queue, to its first clip", reader.start)
    widgets.install().activateWindow()
    for number in range(clip_count):
        looked_s = time.monotonic() + LOOK_S
        wait_until(lambda looked_s=looked_s: time.monotonic() > looked_s)
        if corrected := number % 4 == 0:
            drawn("the first drag on a clip", reader.drag)
        drawn(f"{'correct' if corrected else 'accept'}, to the next clip", keys, "a", at_most=200)
        memory_mb.append(psutil.Process().memory_info().rss / MB)
    assert (len(reader.decisions()), widgets.dialogs.messages) == (clip_count, [])
    drawn("finish, with the tables up to date", click, reader.panel.ui.finishButton)
    gallery = reader.section.gallery
    drawn("open the thumbnails", click, reader.ui.clipsButton)
    wait_until(lambda: not gallery.loading)
    for key in "rlr":
        drawn("set a side", keys, key, gallery.window.raw)
    module.cleanup()

    laps.show()
    for count in (2 * WARM_UP_CLIPS, clip_count):
        show(f"memory after {count} clips", median(memory_mb[count - WARM_UP_CLIPS : count]), "MB")
