"""The review: a fresh agent ties each criterion to something that can be run, and the runner runs it.

Start at stage.py. It asks (reviewer.py), sorts out what the reviewer wrote (changes.py), runs what the reply
cites (trial.py), and turns that into objections (objections.py) and evidence (evidence.py).
"""
