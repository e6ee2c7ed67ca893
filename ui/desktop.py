"""What the plugin adds to QGIS's window: a menu, an options page and the offer to set up."""

from functools import partial

from qgis.core import Qgis, QgsProcessingProvider
from qgis.gui import QgisInterface, QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QMenu, QPushButton

from ..i18n import tr
from ..processing_provider.interpreter import NotSetUp, find_interpreter
from . import icon
from .options import PAGE, OptionsFactory

MENU = (
    ("mapmangroveextent", "mapspartina", "mapspecies"),
    ("summarizearea", "mapchange", "drawvalidationsample", "assessaccuracy", "writereport"),
    ("setupengine", "checkengine"),
)


class Desktop:
    def __init__(self, iface: QgisInterface, provider: QgsProcessingProvider) -> None:
        self.iface = iface
        self.options = OptionsFactory()
        iface.registerOptionsWidgetFactory(self.options)
        self.menu = self._menu(provider)
        iface.pluginMenu().addMenu(self.menu)
        self.offer: QgsMessageBarItem | None = None
        try:
            find_interpreter()
        except NotSetUp:
            self._offer_set_up()

    def remove(self) -> None:
        self._withdraw_offer()
        self.iface.unregisterOptionsWidgetFactory(self.options)
        self.iface.pluginMenu().removeAction(self.menu.menuAction())
        self.menu.deleteLater()

    def _menu(self, provider: QgsProcessingProvider) -> QMenu:
        menu = QMenu("Tidewood", self.iface.mainWindow())
        menu.setIcon(icon())
        for section in MENU:
            for name in section:
                algorithm = provider.algorithm(name)
                action = menu.addAction(algorithm.icon(), f"{algorithm.displayName()}…")
                action.triggered.connect(partial(self._open, name))
            menu.addSeparator()
        menu.addAction(tr("Options…")).triggered.connect(
            lambda: self.iface.showOptionsDialog(self.iface.mainWindow(), PAGE)
        )
        return menu

    def _offer_set_up(self) -> None:
        button = QPushButton(icon("setup"), tr("Set up engine"))
        button.clicked.connect(partial(self._open, "setupengine"))
        text = tr("The engine has to be set up before you can map.")
        self.offer = QgsMessageBarItem("Tidewood", text, Qgis.MessageLevel.Info, 0)
        self.offer.layout().addWidget(button)
        self.iface.messageBar().pushItem(self.offer)

    def _withdraw_offer(self) -> None:
        if self.offer is not None and not sip.isdeleted(self.offer):
            self.iface.messageBar().popWidget(self.offer)
        self.offer = None

    def _open(self, name: str, checked: bool = False) -> None:
        from qgis import processing

        if processing.execAlgorithmDialog(f"tidewood:{name}") and name == "setupengine":
            self._withdraw_offer()
