"""What is on the screen besides one steady scan: cuts within a loop, and scans that stand side by side."""
