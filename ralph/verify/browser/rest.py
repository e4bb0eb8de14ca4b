"""Tells when a page has come to rest, so that there is no use in waiting for it any longer."""

import time
from weakref import WeakKeyDictionary

from playwright.sync_api import BrowserContext, Error, Page, Request

# Runs before the page's own scripts. `ralphRest(ms)` says for how many ms the page has not changed, or 0 if
# something may still happen within `ms`.
_WATCHER = """(() => {
  const now = performance.now.bind(performance), due = new Map(), sockets = new Set();
  let changed = now();
  new MutationObserver(() => { changed = now() })
    .observe(document, {subtree: true, childList: true, attributes: true, characterData: true});

  const follow = (set, clear, kind, repeats) => {
    window[set] = new Proxy(window[set], {apply(original, self, [work, ...rest]) {
      const delay = kind == "timer" ? Number(rest[0]) || 0 : 0;
      const followed = function (...given) {
        if (repeats) due.set(kind + id, now() + delay); else due.delete(kind + id);
        return typeof work == "function" ? work.apply(this, given) : (0, eval)(work);
      };
      const id = original.call(window, followed, ...rest);
      due.set(kind + id, now() + delay);
      return id;
    }});
    window[clear] = new Proxy(window[clear], {apply(original, self, [id]) {
      due.delete(kind + id);
      return original.call(window, id);
    }});
  };
  follow("setTimeout", "clearTimeout", "timer", false);
  follow("setInterval", "clearInterval", "timer", true);
  follow("requestAnimationFrame", "cancelAnimationFrame", "frame", false);
  follow("requestIdleCallback", "cancelIdleCallback", "idle", false);

  window.WebSocket = new Proxy(WebSocket, {construct(original, given, target) {
    const socket = Reflect.construct(original, given, target);
    if (!/hmr/.test(given.join(" "))) sockets.add(socket);  // hot reloading has nothing to say
    return socket;
  }});

  Object.defineProperty(window, "ralphRest", {value: ms => {
    const willEnd = it => it.playState == "running" && it.effect?.getComputedTiming().endTime < Infinity;
    const isBusy = document.readyState != "complete"
      || [...due.values()].some(time => time < now() + ms)
      || [...sockets].some(socket => socket.readyState != WebSocket.CLOSED)
      || [...document.querySelectorAll("audio, video")].some(media => !media.paused)
      || document.querySelector("meta[http-equiv=refresh i]")
      || document.getAnimations().some(willEnd);
    return isBusy ? 0 : now() - changed;
  }});
})()"""
_STILL_BEFORE_GIVING_UP = 0.3  # seconds, for what cannot be watched, such as reading from IndexedDB
_impatient: "WeakKeyDictionary[BrowserContext, Rest]" = WeakKeyDictionary()


class Rest:
    """Watches the requests, timers, sockets and animations of a context's pages."""

    def __init__(self, context: BrowserContext, *, gives_up_early: bool) -> None:
        self.unanswered: set[Request] = set()
        self._last_traffic = time.monotonic()
        context.add_init_script(_WATCHER)
        context.on("request", self._on_sent)
        context.on("requestfinished", self._on_ended)
        context.on("requestfailed", self._on_ended)
        if gives_up_early:
            _impatient[context] = self

    def has_lasted(self, page: Page, seconds: float, *, and_will_for: float) -> bool:
        if page.workers or page.context.service_workers or not self._has_been_silent(seconds):
            return False
        try:
            still = [
                frame.evaluate("ms => window.ralphRest?.(ms)", and_will_for * 1000) for frame in page.frames
            ]
        except Error:  # it is loading
            return False
        return all(ms and ms >= seconds * 1000 for ms in still) and self._has_been_silent(seconds)

    def _has_been_silent(self, seconds: float) -> bool:
        return not self.unanswered and time.monotonic() - self._last_traffic >= seconds

    def _on_sent(self, request: Request) -> None:
        self.unanswered.add(request)
        self._last_traffic = time.monotonic()

    def _on_ended(self, request: Request) -> None:
        self.unanswered.discard(request)
        self._last_traffic = time.monotonic()


def nothing_will_change(page: Page, seconds_left: float) -> bool:
    """Whether a step may fail before its time is up. Only on the old code, where that is what is expected."""
    rest = _impatient.get(page.context)
    return rest is not None and rest.has_lasted(page, _STILL_BEFORE_GIVING_UP, and_will_for=seconds_left)
