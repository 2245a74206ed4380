"""A window of thumbnails, a page at a time, for setting side, segment and wall, and for choosing clips to review."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.cohort import Cohort, Item, ShownSegment, Side
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.protocols import Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, load_ui
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.report import encode_picture
from CIMTAnalysisLib.scene.background import BackgroundTask

PAGE_SIZE = 24
_PREVIEW = -1
"""Stands for the large picture among the rows whose thumbnails are still to be loaded."""


class Gallery:
    def __init__(
        self,
        connections: Connections,
        runner: Runner,
        on_label: Callable[[], None],
        review: Callable[[list[str]], None],
    ) -> None:
        self._runner, self._on_label = runner, on_label
        self._cohort: Cohort | None = None
        self._files: list[str] = []
        self._first = 0
        self._wanted: list[int] = []
        self.loading: BackgroundTask[Picture | None] | None = None
        widget, self.ui = load_ui("Clips.ui")
        self.window = qt.QDialog(slicer.util.mainWindow())
        self.window.windowTitle = _("Clips of the cohort")
        qt.QVBoxLayout(self.window).addWidget(widget)
        ui = self.ui
        labels: dict[str, tuple[object, dict[str, Any]]] = {
            "L": (ui.leftButton, {"side": Side.LEFT}),
            "R": (ui.rightButton, {"side": Side.RIGHT}),
            "N": (ui.noSideButton, {"side": Side.UNKNOWN}),
            "C": (ui.ccaButton, {"segment": ShownSegment.CCA}),
            "B": (ui.bulbButton, {"segment": ShownSegment.BULB}),
            "I": (ui.icaButton, {"segment": ShownSegment.ICA}),
            "E": (ui.ecaButton, {"segment": ShownSegment.ECA}),
            "O": (ui.otherButton, {"segment": ShownSegment.OTHER}),
            "F": (ui.farButton, {"wall": "far"}),
            "W": (ui.nearButton, {"wall": "near"}),
            "T": (ui.bothButton, {"wall": "both"}),
        }
        for key, (button, cells) in labels.items():
            connections.add(button, "clicked()", partial(self._label, cells))
            connections.add_shortcut(key, partial(self._label, cells), self.window).autoRepeat = False
        connections.add(ui.searchEdit, "textEdited(QString)", lambda _text: self._filter())
        connections.add(ui.noSideCheck, "clicked()", self._filter)
        connections.add(ui.previousPageButton, "clicked()", lambda: self._turn_to(self._first - PAGE_SIZE))
        connections.add(ui.nextPageButton, "clicked()", lambda: self._turn_to(self._first + PAGE_SIZE))
        connections.add(ui.clipList, "currentRowChanged(int)", lambda _row: self._preview())
        connections.add(ui.reviewButton, "clicked()", lambda: review(self._selected()))

    def show(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self.window.show()
        self._filter()
        self.window.raise_()
        self.window.activateWindow()
        self.ui.clipList.setFocus()

    def hide(self) -> None:
        if self.loading is not None:
            self.loading.cancel()
        self.window.hide()
        self._cohort, self._files, self.loading = None, [], None
        self._turn_to(0)

    def close(self) -> None:
        self.hide()
        self.window.deleteLater()

    @property
    def _page(self) -> list[str]:
        return self._files[self._first : self._first + PAGE_SIZE]

    def _selected(self) -> list[str]:
        return [file for row, file in enumerate(self._page) if self.ui.clipList.item(row).isSelected()]

    def _filter(self) -> None:
        """This is not called after labelling, so that the clips stay in their places while the user labels them."""
        words, any_side = self.ui.searchEdit.text.casefold().split(), not self.ui.noSideCheck.checked
        self._files = [
            file
            for file, item in (self._cohort.items.items() if self._cohort else ())
            if any_side or item.entry.side is Side.UNKNOWN
            if all(word in _caption(item).casefold() for word in words)
        ]
        self._turn_to(0)

    def _turn_to(self, first: int) -> None:
        ui, self._first = self.ui, first
        ui.clipList.clear()
        blank = qt.QPixmap(ui.clipList.iconSize)
        blank.fill(qt.QColor("black"))
        for _file in self._page:
            ui.clipList.addItem("")
            ui.clipList.item(ui.clipList.count - 1).setIcon(qt.QIcon(blank))
        self._write_captions()
        last = first + len(self._page)
        text = _("{first} to {last} of {total}").format(first=first + 1, last=last, total=len(self._files))
        ui.pageLabel.text = text if self._files else _("No clips")
        ui.previousPageButton.enabled, ui.nextPageButton.enabled = first > 0, last < len(self._files)
        ui.labelBox.enabled = bool(self._files)
        self._wanted = list(range(len(self._page)))
        ui.clipList.setCurrentRow(0)
        self._preview()

    def _write_captions(self) -> None:
        for row, file in enumerate(self._page):
            item = self._cohort.items.get(file) if self._cohort else None
            self.ui.clipList.item(row).setText(_caption(item) if item else file)

    def _label(self, cells: dict[str, Any]) -> None:
        def work(cohort: Cohort, files: list[str], _progress: Progress | None) -> None:
            try:
                cohort.label(files, **cells)
            finally:
                self._write_captions()
                self._on_label()

        if self._cohort is not None and (files := self._selected()):
            with slicer.util.WaitCursor():
                self._runner.perform(partial(work, self._cohort, files))

    def _preview(self) -> None:
        """The previous clip's picture is cleared at once, so that nobody reads the side from the wrong clip."""
        self.ui.previewLabel.clear()
        self._wanted = [_PREVIEW, *(row for row in self._wanted if row != _PREVIEW)]
        self._load_next()

    def _file_at(self, place: int) -> str | None:
        row = self.ui.clipList.currentRow if place == _PREVIEW else place
        return self._page[row] if 0 <= row < len(self._page) else None

    def _load_next(self) -> None:
        """Reading a clip can take a second, so it is done in the background."""
        while self.loading is None and self._cohort is not None and self._wanted and self.window.visible:
            place = self._wanted.pop(0)
            if (file := self._file_at(place)) is not None and file in self._cohort.items:
                self._load(place, file, self._cohort.first_frame if place == _PREVIEW else self._cohort.thumbnail)

    def _load(self, place: int, file: str, read: Callable[[str], Picture | None]) -> None:
        def loaded() -> None:
            self.loading = None
            self._load_next()
            if file == self._file_at(place):
                self._draw(place, task.value())

        self.loading = task = BackgroundTask(lambda _progress: read(file), loaded)

    def _draw(self, place: int, picture: Picture | None) -> None:
        ui, pixmap = self.ui, qt.QPixmap()
        if picture is None:
            if place == _PREVIEW:
                ui.previewLabel.text = _("This file cannot be read.")
            return
        pixmap.loadFromData(qt.QByteArray(encode_picture(picture, ".bmp")))
        size = ui.previewLabel.size if place == _PREVIEW else ui.clipList.iconSize
        pixmap = pixmap.scaled(size, qt.Qt.KeepAspectRatio, qt.Qt.SmoothTransformation)
        if place == _PREVIEW:
            ui.previewLabel.setPixmap(pixmap)
        else:
            ui.clipList.item(place).setIcon(qt.QIcon(pixmap))
            # Qt repaints only the new icon's area, which may be narrower than the blank one's was.
            ui.clipList.viewport().update()


def _caption(item: Item) -> str:
    entry = item.entry
    place = [entry.subject, entry.visit and _("visit {visit}").format(visit=entry.visit)]
    value = "" if item.imt_mean_mm is None else f"{texts.number(item.imt_mean_mm)} mm"
    # The status has a line to itself, because a line that is too long is elided.
    status = _("review again") if item.waiting else item.decision.action if item.decision else item.status
    lines = [[f"{entry.side or '?'} {entry.segment.upper()} {entry.wall}", value], [status], place, [entry.file]]
    return "\n".join(" · ".join(filter(None, line)) for line in lines)
