"""Marking in a browser page. It is served on loopback, so a robot with no display can show it through ssh."""

from configwm_core.learn.label.page.browser import mark_in_browser

__all__ = ["mark_in_browser"]
