"""Text in the language of the QGIS that started the engine.

Messages are translated as they are printed. A result's summary, or a phrase that is one of a
message's values, has to pass through `translated` first.
"""

import functools
import gettext
import os

CATALOGUE_VARIABLE = "TIDEWOOD_CATALOGUE"


def translated(template: str, /, **values: object) -> str:
    return _translations(os.environ.get(CATALOGUE_VARIABLE)).gettext(template).format(**values)


@functools.cache
def _translations(path: str | None) -> gettext.NullTranslations:
    if not path:
        return gettext.NullTranslations()
    with open(path, "rb") as file:
        return gettext.GNUTranslations(file)
