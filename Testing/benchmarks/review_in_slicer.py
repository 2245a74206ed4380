"""The Cohort tab on Slicer's core, from a key or click to the panel's answer, with the slice view drawn.

Every row is a link to one cine, which is measured once.
"""

from dataclasses import replace
from statistics import median

import psutil
import slicer
from CIMTAnalysisLib.cohort.measure import Outcome
from gauges import MB, Laps, show
from inputs import cine, linked_study, without_syncing, write_manifest
from support.slicer_host import application, widgets
from support.slicer_host.panel_fixtures import click
from support.slicer_host.review_fixtures import Reader, keys, wait_until
from support.slicer_host.view import SliceView

from CIMTAnalysisLib.cohort import Cohort, Request, run_cohort

WARM_UP_CLIPS = 4


def run(folder, seed, full):
    row_count, clip_count = (10_000, 40) if full else (1000, 3 * WARM_UP_CLIPS)
    with without_syncing():
        study = write_cohort(folder / "review", cine(folder, seed), row_count)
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


def write_cohort(folder, original, count):
    rows = linked_study(folder, [original], count)
    cohort = run_cohort(Request(write_manifest(folder, rows[:1]), folder / "study"))
    (item,) = cohort.items.values()
    result, overlay = cohort.result(item), (cohort.folder / item.overlay).read_bytes()
    write_manifest(folder, rows)
    cohort.store.plan({row["file"]: row["file"] for row in rows})
    for row in rows:
        file, summary = row["file"], replace(item.measurement.summary, source=row["file"])
        measurement = replace(item.measurement, key=file, summary=summary, instance="")
        cohort.store.save(Outcome(measurement, replace(result, source=file), overlay))
    Cohort(cohort.folder).publish()
    return cohort.folder
