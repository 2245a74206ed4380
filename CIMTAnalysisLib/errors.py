"""The one error type."""


class CimtError(Exception):
    """Something cannot be done. The message names the cause and says what to do.

    Attributes
    ----------
    code : str
        A short, stable name for the cause, by which tables count refusals.
    """

    def __init__(self, message: str, code: str = "error") -> None:
        super().__init__(message)
        self.code = code
