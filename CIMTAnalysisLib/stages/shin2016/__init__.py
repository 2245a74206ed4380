"""The three stages of Shin et al. (CVPR 2016). docs/shin2016.md lists where they differ from the paper."""
