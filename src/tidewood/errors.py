"""The error that users see."""


class TidewoodError(Exception):
    """A fault that the user can put right: one plain sentence with the cause and the remedy.

    The literal template and its values stay apart, so that the sentence can be translated.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template)
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return self.template.format(**self.values)
