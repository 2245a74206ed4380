"""R-peaks from an ECG that is burned into the picture.

Every live ECG has something that travels sideways at a steady speed. `search` finds such movement anywhere on the
screen. `cursor` and `scroll` follow it through the clip, and `strip` lays out the trace with time along it. In
`r_peaks` the network says whether that strip is an ECG, and where its R-peaks are. `colour` helps with a trace that
cannot be read in grey.

"The present" is the column of the screen that shows a frame's own moment.
"""
