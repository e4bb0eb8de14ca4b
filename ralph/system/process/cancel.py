from ralph.system.cancel import TICK, Cancel

__all__ = ["TICK", "Cancel"]
