"""What Amp's reviewer may run, and what it may not."""

from harness import ROOT

AMP_SETTINGS = ROOT / "ralph/agents/clis/amp-read-only.json"
READING = [
    "cat src/app.py",
    "sed -n '1,200p' 'app/[id]/page.tsx'",
    "nl -ba app.py | sed -n '10,40p;90,$p'",
    """rg -n "def (add|sub)$" --glob '*.py' . 2>/dev/null | head -50""",
    "cd src && ls -la; git diff HEAD~1 -- app.py\nwc -l app.py",
    "find . -name '*.py' | sort",
]
WRITING = [
    "touch x",
    "cat a > b",
    "cat a; rm a",
    "cat a\nrm a",
    "rm a\ncat b",
    "cat a | tee b",
    'echo "$(rm a)"',
    "sed -i s/a/b/ app.py",
    "sed -n 1p -i app.py",
    "find . -delete",
    "git diff --output=x",
    "git commit -am x",
    "catalog",
]
