"""Analyses in a Slicer scene.

    logic      the scripting interface
    review     the clip that a cohort's review has reached
    export     writes a result to files
    workspace  the analyses of the open scene
    analysis   one clip's analysis, which joins the four folders below
    editing/   turns drags, clicks and buttons into corrections
    display/   markups, plots, layouts and the slice view
    storage/   what a saved scene holds
    clips/     the user's sequence or volume, and its calibration

`logic`, `packages`, `mrml`, `storage.nodes` and `display.layouts` can be imported before OpenCV is installed.
"""
