"""The default method: small fully convolutional networks that each see a whole picture or wall."""
