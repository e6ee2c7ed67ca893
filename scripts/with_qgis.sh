#!/usr/bin/env bash
# Run a command in the QGIS that `make` installed, with this checkout as its plugin.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

export CONDA_PREFIX=$root/.qgis
export PATH=$CONDA_PREFIX/bin:$PATH
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    source "$script"
done

export PROJ_NETWORK=OFF
export PYTHONNOUSERSITE=1
export QT_QPA_PLATFORM=${QT_QPA_PLATFORM:-offscreen}
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$CONDA_PREFIX/run}
export QGIS_CUSTOM_CONFIG_PATH=$CONDA_PREFIX/settings
export QGIS_PLUGINPATH=$CONDA_PREFIX/checkout
export TIDEWOOD_PYTHON=${TIDEWOOD_PYTHON:-$root/.venv/bin/python}
exec "$@"
