"""Text that is no message of its own, in the language of the QGIS that started the engine.

The plugin translates messages from their templates. It cannot reach into a result's summary, or
into a phrase that is one of a message's values, so those pass through `translated`.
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
