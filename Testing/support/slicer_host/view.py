"""A slice view, off screen, with the displayable managers that draw markups and handle the mouse."""

import numpy as np
import slicer
import vtk
from support.slicer_host import core
from vtk.util.numpy_support import vtk_to_numpy

MANAGERS = ("vtkMRMLCrosshairDisplayableManager", "vtkMRMLMarkupsDisplayableManager")


class SliceView:
    def __init__(self, size=(800, 480), after_event=lambda: None, name="Red"):
        host = core.start()
        self._logic = host.red if name == "Red" else core.add_slice_logic(host.application, name)
        self.node, self.size, self._after_event = self._logic.GetSliceNode(), size, after_event
        renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self.window = vtk.vtkRenderWindow()
        self.window.OffScreenRenderingOn()
        self.window.SetMultiSamples(0)
        self.window.SetNumberOfLayers(2)
        self.window.SetSize(*size)
        self.window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.SetRenderWindow(self.window)
        self._interactor.Initialize()
        self._interactor.UpdateSize(*size)

        self._mapper = vtk.vtkImageMapper()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        self._picture = vtk.vtkActor2D()
        self._picture.SetMapper(self._mapper)
        self._picture.GetProperty().SetDisplayLocationToBackground()
        self._picture.VisibilityOff()
        renderer.AddViewProp(self._picture)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(host.application)
        for name in MANAGERS:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self._logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self._interactor)
        slicer.app.layoutManager().slice_views[self.node.GetLayoutName()] = self
        self.resize()
        self.render()
        # VTK says so when it finds no X server and turns to EGL or OSMesa.
        core.take_vtk_messages()

    def displayableManagerByClassName(self, name):
        return self._managers.GetDisplayableManagerByClassName(name)

    def resize(self):
        """Closing a scene resets the slice node, and the application's widget then gives it its size again."""
        self._logic.ResizeSliceNode(*self.size)

    def render(self):
        connection = self._logic.GetImageDataConnection()
        self._mapper.SetInputConnection(connection)
        self._picture.SetVisibility(connection is not None)
        self.window.Render()

    def picture(self):
        """RGB, top row first."""
        self.render()
        return grab(self.window)

    def screen_xy(self, world):
        xy_to_world = slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())
        return np.linalg.solve(xy_to_world, [*world[:3], 1])[:2].round().astype(int)

    def drag(self, start_world, end_world, button="Left", **modifiers):
        start, end = self.screen_xy(start_world), self.screen_xy(end_world)
        self.render()
        self._send(start, "MouseMove")
        self._send(start, f"{button}ButtonPress", **modifiers)
        self._send((start + end) // 2, "MouseMove", **modifiers)
        self._send(end, "MouseMove", f"{button}ButtonRelease", **modifiers)

    def click(self, world, button="Left"):
        self.render()
        self._send(self.screen_xy(world), "MouseMove", f"{button}ButtonPress", f"{button}ButtonRelease")

    def double_click(self, world):
        self.click(world)
        self._send(self.screen_xy(world), "LeftButtonDoubleClick", "LeftButtonRelease")

    def key(self, world, character, name, **modifiers):
        """Press a key with the mouse over a point."""
        self.render()
        self._send(self.screen_xy(world), "MouseMove")
        self._send(self.screen_xy(world), "KeyPress", "KeyRelease", key=(character, 1, name), **modifiers)

    def _send(self, xy, *events, ctrl=False, shift=False, alt=False, key=("\0", 0, None)):
        assert (xy >= 0).all() and (xy < self.size).all(), f"{xy} lies outside the view"
        for event in events:
            self._interactor.SetEventInformation(int(xy[0]), int(xy[1]), ctrl, shift, *key)
            self._interactor.SetAltKey(alt)
            self._interactor.InvokeEvent(f"{event}Event")
            self._after_event()


def grab(window):
    reader = vtk.vtkWindowToImageFilter()
    reader.SetInput(window)
    reader.ReadFrontBufferOff()
    reader.Update()
    width, height, _ = reader.GetOutput().GetDimensions()
    return vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()
