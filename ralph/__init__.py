"""Run coding agents through a PRD, and believe only what the checks prove."""

__version__ = "0.1.0"
