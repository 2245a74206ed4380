"""Training the small fully convolutional networks of the default method."""
