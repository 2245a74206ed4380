"""The module's panel.

    startup      what the module registers when Slicer starts
    loader       loads the controls, and starts the panel once the Python packages are installed
    panel        makes the sections, and hands each what it needs
    clip/        the sections for one clip: opening, set-up, result, corrections and drawing tools
    cohort/      the Cohort tab
    selection    which clip the panel works on
    runner       runs work with a progress bar
    protocols    what a section may ask of the selection and the runner

`startup`, `loader`, `main_window` and `qt_helpers` can be imported before OpenCV is installed.
"""
