"""How these skills fail: with the cause, and with what the caller can do about it."""


class Problem(Exception):
    def __init__(self, cause: str, suggestion: str, code: str = "invalid_params") -> None:
        super().__init__(cause)
        self.suggestion = suggestion
        self.code = code
