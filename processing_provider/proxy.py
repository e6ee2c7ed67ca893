"""QGIS's proxy, as the environment variables that pip, requests and GDAL read."""

import os
from urllib.parse import quote

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy

SCHEMES = {
    QNetworkProxy.ProxyType.HttpProxy: "http",
    QNetworkProxy.ProxyType.HttpCachingProxy: "http",
    QNetworkProxy.ProxyType.Socks5Proxy: "socks5h",
    # QGIS fills in the system's own proxy under this type.
    QNetworkProxy.ProxyType.DefaultProxy: "http",
}


def proxy_variables() -> dict[str, str]:
    network = QgsNetworkAccessManager.instance()
    proxy = network.fallbackProxy()
    if not proxy.hostName() or proxy.type() not in SCHEMES:
        return {}
    user, password = (quote(part, safe="") for part in (proxy.user(), proxy.password()))
    login = f"{user}:{password}@" if user else ""
    address = f"{SCHEMES[proxy.type()]}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = (QUrl.fromUserInput(url).host() for url in network.noProxyList())
    variables = {
        "HTTP_PROXY": address,
        "HTTPS_PROXY": address,
        "NO_PROXY": ",".join(filter(None, direct)),
    }
    # Lower case takes precedence where names have a case at all.
    return variables if os.name == "nt" else {k.lower(): v for k, v in variables.items()}
