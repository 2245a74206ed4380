"""On a laptop, the dock keeps its width and the controls that matter are in view together."""

from dataclasses import replace

from PySide6 import QtWidgets
from support.slicer_host import nodes, widgets
from support.slicer_host.panel_fixtures import in_view, press, type_into
from support.slicer_host.review_fixtures import AUDIT

CORRECTIONS = (
    "previous next earlier later addFrame removeFrame bulb noBulb divider noDivider plaque noPlaque "
    "roi trace hide zoom unpin undo reset"
)
DECISIONS = "accept reject skip back finish"


def buttons(ui, names):
    return [getattr(ui, f"{name}Button") for name in names.split()]


def assert_fits():
    """The dock has not grown, and no control has been squeezed below the size of its text to achieve that."""
    widgets.run_events()
    window = widgets.install()
    kinds = QtWidgets.QAbstractButton | QtWidgets.QLabel | QtWidgets.QAbstractSpinBox
    controls = [each for each in window.dock.findChildren(QtWidgets.QWidget) if isinstance(each, kinds)]
    squeezed = [each for each in controls if each.isVisible() and each.width() < each.minimumSizeHint().width()]
    assert (window.dock.width(), [each.objectName() for each in squeezed]) == (window.DOCK_PX, [])


def test_the_number_and_the_corrections_stay_in_view_and_in_place(ui, view, analyzed):
    controls = [ui.imtLabel, ui.statusLabel, ui.segmentCombo, ui.wallCombo, *buttons(ui, CORRECTIONS)]

    def places():
        return [button.raw.mapToGlobal(button.raw.rect().center()).y() for button in buttons(ui, CORRECTIONS)]

    before, start = places(), nodes.world_points(nodes.markups_on_show()["clip MA"])[8]
    assert ui.optionsSection.collapsed and ui.calibrationSection.collapsed
    view.drag(start, start - (0, 0.4, 0))
    analyzed.set_options(replace(analyzed.state.options, spacing_mm=(0.066, 0.066)))

    assert_fits()
    assert (ui.statusLabel.text, places()) == ("Needs review", before)
    assert all(map(in_view, [*controls, ui.automaticLabel, ui.reasonsLabel]))


def test_no_control_widens_the_dock(ui, panel, short):
    panel.clip.select(panel.logic.add_clip(short, "a_clip_with_a_very_long_name" * 5))
    ui.calibrationSection.collapsed = False
    ui.protocolCombo.currentIndex = 2
    type_into(ui.systolicEdit, "120")

    assert_fits()


def test_a_review_has_its_keys_the_number_and_the_corrections_in_view_together(reader, ui):
    reader.ui.moreSection.collapsed = False
    reader.ui.queueCombo.currentIndex = AUDIT
    assert_fits()

    reader.start().skip_to("zebra-second.dcm")
    reader.drag()

    assert_fits()
    assert all(
        map(in_view, [ui.imtLabel, ui.statusLabel, ui.baselineCheck, *buttons(ui, f"{CORRECTIONS} {DECISIONS}")])
    )


def test_h_hides_the_markups_until_it_is_pressed_again_or_the_result_changes(ui, analyzed):
    for bring_back in ("H", "Right"):
        press("H")
        assert (nodes.markups_on_show(), ui.hideButton.checked) == ({}, True)
        press(bring_back)
        assert (len(nodes.markups_on_show()), ui.hideButton.checked) == (4, False)
