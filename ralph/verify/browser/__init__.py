"""Runs browser steps against the app: see run.py.

Playwright lives in a child process, driver.py, and is imported only there. That process loads this file
too, so it imports nothing.
"""
