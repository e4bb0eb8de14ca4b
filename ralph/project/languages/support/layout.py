"""Takes a statement out of a text, with its comments, and leaves the blank lines as a formatter would."""

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import Edit, end, own_end, start

_SPACE = " \t\r\n"


def removal(node: SgNode, text: str) -> Edit:
    first = _first_comment(node, text)
    last = _end_of_line(node, text)
    before = len(text[:first].rstrip(_SPACE))
    after = len(text) - len(text[last:].lstrip(_SPACE))
    gap_before, gap_after = text[before:first], text[last:after]
    is_first = not text[:before].lstrip("\ufeff") or _kind_before(node, first) in ("{", "")
    if _kind_after(node, after) in ("}", ""):
        return Edit(before, last)
    if is_first or "\n" not in gap_before or "\n" not in gap_after:
        return Edit(first, after)
    return Edit(before, after, max(gap_after, gap_before, key=lambda gap: gap.count("\n")))


def _kind_before(node: SgNode, position: int) -> str:
    return next((each.kind() for each in node.prev_all() if start(each) < position), "")


def _kind_after(node: SgNode, position: int) -> str:
    return next((each.kind() for each in node.next_all() if start(each) >= position), "")


def _first_comment(node: SgNode, text: str) -> int:
    """Where the comments start that stand right above it. One at the top of the file is the file's."""
    first = start(node)
    if text[text.rfind("\n", 0, first) + 1 : first].strip() == ";":
        return first - 1
    above = node.prev_all()
    if not above and node.parent():  # Python's parser leaves a block's first comments outside it
        above = node.ancestors()[0].prev_all()
    for comment in above:
        line_start = text.rfind("\n", 0, start(comment)) + 1
        if comment.kind() != "comment" or text.count("\n", end(comment), first) > 1:
            break
        if line_start == 0:
            return start(node)
        if text[line_start : start(comment)].strip():
            break
        first = start(comment)
    return first


def _end_of_line(node: SgNode, text: str) -> int:
    """Where it ends, with a semicolon or a comment that follows on its line."""
    last = own_end(node)
    for following in node.next_all()[:2]:
        if following.kind() in (";", "comment") and "\n" not in text[last : start(following)]:
            last = end(following)
        else:
            break
    return len(text[:last].rstrip(_SPACE))
