"""Would a test notice? Tests are run on the old code, and on the new code with one function emptied.

`new_tests` is the stage for the attempt's own tests, and `weigh` judges those that a reviewer cites.
"""
