"""Finds out whether the work passes only because it changed the tests or the checks.

check_files.py tells the files that judge the work from the code that is judged. old_tests.py runs the checks
with the former as they were. The other searches look for what no such run would show.
What is particular to a language comes from project/languages.
"""
