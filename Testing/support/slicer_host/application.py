"""Stand-ins for the parts of the desktop program that need no Qt."""

import sys
import unittest
from collections import defaultdict
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
from support.slicer_host import core

ENTRY = Path(__file__).resolve().parents[3] / "CIMTAnalysis" / "CIMTAnalysis.py"


class Application:
    """`slicer.app`. Once the widgets are installed, it has an event loop and a main window."""

    applicationName = "Slicer"

    def __init__(self):
        self.slots = defaultdict(list)
        self.windows = []
        self.run_events = lambda: None
        self.settings = Settings()
        self._logic, self._layout = ApplicationLogic(), LayoutManager()

    def connect(self, signal, slot):
        assert signal in ("startupCompleted()", "aboutToQuit()")
        self.slots[signal].append(slot)

    def processEvents(self, flags=0):
        self._logic.fire_timers()
        self.run_events()

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout

    def userSettings(self):
        return self.settings

    def quit_and_restart(self):
        """Returns the layout at the next start. Slicer restores it before any module has registered its own."""
        self.settings.setValue("MainWindow/layout", core.start().logics["Layout"].GetLayoutNode().GetViewArrangement())
        for slot in self.slots.pop("aboutToQuit()", []):
            slot()
        saved = int(self.settings.value("MainWindow/layout"))
        is_built_in = saved < slicer.vtkMRMLLayoutNode.SlicerLayoutFinalView
        return saved if is_built_in else slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalView

    def topLevelWidgets(self):
        return tuple(self.windows)

    def testingEnabled(self):
        return False


class Settings(dict):
    """QSettings, which gives back as text what it has read from its file."""

    value = dict.get

    def setValue(self, key, value):
        self[key] = str(value)

    def sync(self):
        pass


class ApplicationLogic:
    """The application runs the logic's delayed events from its event loop."""

    def __init__(self):
        self._waiting = []

    def InvokeEventWithDelay(self, delay_ms, caller):
        self._waiting.append(caller)

    def fire_timers(self):
        for _ in range(len(self._waiting)):
            if self._waiting:
                self._waiting.pop(0).InvokeEvent("ModifiedEvent")


class LayoutManager:
    def __init__(self):
        self.slice_views = {}

    def sliceWidget(self, name):
        view = self.slice_views.get(name)
        return view and SimpleNamespace(sliceView=lambda: view)


def reader_of_scene_bundles(name, dependencies):
    """Which of Slicer's modules gets to open .mrb files, when a module with these dependencies is installed.

    Modules load in alphabetical order, each after its dependencies. Data and Sequences claim .mrb files equally, and
    the one that loads first wins.
    """
    needs = {"Cameras": [], "Data": ["Cameras"], **{each: [] for each in core.MODULES}, name: dependencies}

    def load(module):
        return [*(each for needed in needs[module] for each in load(needed)), module]

    return next(each for module in sorted(needs) for each in load(module) if each in ("Data", "Sequences"))


class DicomDatabase:
    isOpen = True

    def __init__(self):
        self.files = {}

    def fileForInstance(self, uid):
        return str(self.files.get(uid, ""))


class SequencesModule:
    shown = None

    def showSequenceBrowser(self, browser):
        assert browser.IsA("vtkMRMLSequenceBrowserNode")
        self.shown = browser.GetID()
        return True


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        slicer.app.processEvents()


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(
        category="Custom", sampleName=None, uris=None, fileNames=None, nodeNames=None, customDownloader=None,
        thumbnailFileName=None,
    ):  # fmt: skip
        assert isinstance(uris, str), "SampleDataSource cannot do without an address"
        source = SimpleNamespace(name=sampleName, customDownloader=customDownloader, thumbnail=thumbnailFileName)
        slicer.modules.sampleDataSources.setdefault(category, []).append(source)


def pip_ensure(requirements, constraints=None, requester=None):
    raise RuntimeError("User declined package installation")


@cache
def install():
    core.start()
    slicer.app = Application()
    slicer.dicomDatabase = DicomDatabase()
    slicer.modules = SimpleNamespace(sequences=SequencesModule(), sampleDataSources={})
    bases = ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleLogic
    add_module(
        "slicer.ScriptedLoadableModule", **{each.__name__: each for each in (*bases, ScriptedLoadableModuleTest)}
    )
    add_module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    add_module("slicer.packaging", pip_ensure=pip_ensure)
    add_module("SampleData", SampleDataLogic=SampleDataLogic)


def add_module(name, **members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    if name.startswith("slicer."):
        setattr(slicer, name.removeprefix("slicer."), module)


def load_entry(path=ENTRY):
    """Execute the module's file, as Slicer does at start-up and on Reload."""
    install()
    spec = spec_from_file_location("CIMTAnalysis", path)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
