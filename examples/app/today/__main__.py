import sys

from today.server import serve
from today.tasks import examples

serve(examples(), int(sys.argv[1]) if sys.argv[1:] else 8000)
