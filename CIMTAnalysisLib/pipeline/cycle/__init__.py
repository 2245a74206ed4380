"""Following the artery through every frame, for its diameter, distension and stiffness."""
