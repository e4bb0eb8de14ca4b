"""Playwright Test as a test runner, and a browser for any Playwright that lacks its own."""
