"""The Cohort tab on Slicer's core, from a key or click to the panel's answer, with the slice view drawn.

Every row is a copy of one cine, which is measured once.
"""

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


def run(folder, seed, full):
    row_count, clip_count = (10_000, 40) if full else (1000, 3 * WARM_UP_CLIPS)
    with without_syncing():
        study = repeat_clip(folder / "review", cine(folder, seed), row_count)
    laps, memory_mb = Laps(), []
    view = SliceView(after_event=slicer.app.processEvents)
    module = widgets.open_module(application.load_entry())

    def drawn(name, work, *arguments):
        return laps.time(name, lambda: (work(*arguments), view.render())[0])

    reader = drawn(f"open a cohort of {row_count:,} rows", Reader, module.loader.panel, view, study)
    gallery = reader.section.gallery
    drawn("open the thumbnails", click, reader.ui.clipsButton)
    wait_until(lambda: not gallery.loading)
    for key in "rlr":
        drawn("set a side", keys, key, gallery.window.raw)
    drawn("start the queue, to its first clip", reader.start)
    widgets.install().activateWindow()
    for number in range(clip_count):
        if corrected := number % 4 == 0:
            drawn("the first drag on a clip, which runs the stages", reader.drag)
        wait_until(lambda: reader.panel.review.settled)
        drawn(f"{'correct' if corrected else 'accept'}, to the next clip", keys, "a")
        memory_mb.append(psutil.Process().memory_info().rss / MB)
    assert (len(reader.decisions()), widgets.dialogs.messages) == (clip_count, [])
    module.cleanup()

    laps.show()
    for count in (2 * WARM_UP_CLIPS, clip_count):
        show(f"memory after {count} clips", median(memory_mb[count - WARM_UP_CLIPS : count]), "MB")
