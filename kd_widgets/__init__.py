"""Watch, pause and steer a kd_engine run in JupyterLab."""

from kd_widgets.widget import KDWidget

__all__ = ["KDWidget"]
